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
_DEVICE = r"imu|sensor|device|dev|node|unit|mpu|channel|ch"
SENSOR = re.compile(rf"(?i)(?<![a-z]){_KIND}(?![a-z])")
_ONE_OF_SEVERAL = re.compile(rf"(?i)(?<![a-z])({_KIND}|{_DEVICE})[ _-]?\d\d?(?![^\W_])")
_MOST_DEVICES = 20


def takes_of(paths: Sequence[Path], root: Path) -> list[Take]:
    """Files that differ only in the name or number of a sensor are one take."""
    folders, takes = defaultdict[Path, dict[Path, str]](dict), []
    for path in paths:
        folders[path.parent][path] = stem_of(path)
    contents = Counter(frozenset(own.values()) for own in folders.values())
    usual = next((stems for stems, n in contents.items() if 2 * n > len(folders)), frozenset())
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
    numbered = bool(above) and re.search(r"\d", above[-1]) and not names.is_class(above[-1])
    if not (numbered and 1 < len(usual) <= _MOST_DEVICES and usual.issuperset(stems)):
        return False
    if all(map(_ONE_OF_SEVERAL.fullmatch, usual)):
        return len(above) > 1 or len(names.class_in(above[0])) > 1
    in_class = len(above) > 1 and not names.is_group(above[-1])
    return in_class and not re.search(r"\d", above[-2] + "".join(usual))


def _by_rest_of_name(stems: dict[Path, str]) -> Iterator[Take]:
    sets: dict[Path, dict[str, Path]] = defaultdict(dict)
    for path, stem in stems.items():
        sensor, rest = _parted(stem)
        sets[path.with_name(rest + path.suffix) if sensor and rest else path][sensor] = path
    for key, sensors in sets.items():
        yield Take(key, sensors=sensors) if len(sensors) > 1 else Take(min(sensors.values()))


def _parted(stem: str) -> tuple[str, str]:
    """A sensor's name, and the rest. A number is the sensor's only if the take has one before."""
    found = _ONE_OF_SEVERAL.search(stem)
    if not (found and re.search(r"\d", stem[: found.start()])):
        found = SENSOR.search(stem)
    if not found:
        return "", stem
    rest = re.sub(r"([ _-])[ _-]", r"\1", stem[: found.start()] + stem[found.end() :])
    return found[0].strip(" _"), rest.strip(" _-")
