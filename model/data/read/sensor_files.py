"""Which files of a folder are the sensors of one take."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from eigenliquid.model.data.read import names
from eigenliquid.model.data.read.files import Take, stem_of

_KIND = (
    r"(total|linear|watch)?[ _]?(acc(el(eration|erometer)?)?|gyro?(scope)?|gravity"
    r"|mag(n(etometer)?)?|orientation|wristmotion|baro(meter)?|e[cem]g|ppg|eda|bvp)"
)
_DEVICE = r"imu|sensor|device|dev|node|mpu|channel|ch"
_PLACE = r"((left|right|[lr])[ _-]?)?(wrist|ankle|hip|chest|thigh|waist|shank|shin|forearm|pocket)"
SENSOR = re.compile(rf"(?i)(?<![a-z]){_KIND}(?![a-z])")
_ONE_OF_SEVERAL = re.compile(
    rf"(?i)(?<![a-z])(({_KIND}|{_DEVICE})[ _-]?(\d\d?|left|right|{_PLACE})|{_PLACE})(?![^\W_])"
)
_MOST_DEVICES = 20


def takes_of(paths: Sequence[Path], root: Path) -> list[Take]:
    """Files that differ only in the name or number of a sensor are one take."""
    folders, takes = defaultdict[Path, dict[Path, str]](dict), []
    for path in paths:
        folders[path.parent][path] = stem_of(path)
    contents = Counter(frozenset(own.values()) for own in folders.values())
    usual = next((stems for stems, n in contents.items() if 2 * n > len(folders)), frozenset())
    if names.may_be_occasions({folder.parent.name for folder in folders}, usual) and not all(
        map(_ONE_OF_SEVERAL.fullmatch, usual)
    ):
        usual = frozenset()  # in ann/trial1/walk, the files are classes
    for folder, own in folders.items():
        if _is_one_take(folder.relative_to(root).parts, own.values(), usual):
            takes.append(Take(folder, sensors={stem: path for path, stem in own.items()}))
        else:
            takes += _by_rest_of_name(own)
    whole = {take.path for take in takes if take.sensors}  # what lies deeper is about the take
    takes = [take for take in takes if not whole or whole.isdisjoint(take.path.parents)]
    return sorted(takes, key=lambda take: take.path.parts)


def _is_one_take(above: Sequence[str], stems: Collection[str], usual: frozenset[str]) -> bool:
    """Its files are named as sensors, or are the few that most of a class's takes have."""
    if sum(bool(SENSOR.fullmatch(stem)) for stem in stems) > 1:
        return True
    if not (above and 1 < len(usual) <= _MOST_DEVICES and usual.issuperset(stems)):
        return False
    numbered = bool(re.search(r"\d", above[-1])) and not names.is_class(above[-1])
    if all(map(_ONE_OF_SEVERAL.fullmatch, usual)):
        named = any(len(names.class_in(each)) > 1 and not names.is_group(each) for each in above)
        return named and (numbered or not re.search(r"\d", "".join(usual)))
    in_class = len(above) > 1 and not (names.is_group(above[-1]) or re.search(r"\d", above[-2]))
    only_counted = len({re.sub(r"\d", "", stem) for stem in usual}) < len(usual)
    return numbered and in_class and not only_counted


def _by_rest_of_name(stems: dict[Path, str]) -> Iterator[Take]:
    sets: dict[Path, dict[str, Path]] = defaultdict(dict)
    for path, stem in stems.items():
        sensor, rest = _parted(stem)
        sets[path.with_name(rest + path.suffix) if sensor and rest else path][sensor] = path
    for key, sensors in sets.items():
        yield Take(key, sensors=sensors) if len(sensors) > 1 else Take(min(sensors.values()))


def _parted(stem: str) -> tuple[str, str]:
    """A sensor's name, and the rest. One of several is a sensor only after the take's number."""
    found = _ONE_OF_SEVERAL.search(stem)
    if not (found and re.search(r"\d", stem[: found.start()])):
        found = SENSOR.search(stem)
    if not found:
        return "", stem
    rest = re.sub(r"([ _-])[ _-]", r"\1", stem[: found.start()] + stem[found.end() :])
    return found[0].strip(" _"), rest.strip(" _-")
