"""Which ambient data trains and which calibrates, and excerpts of it that bound the work."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import find_objects, label

from eigenliquid.model.support.progress import progress

if TYPE_CHECKING:
    from eigenliquid.model.data.samples.ambient import AmbientFile

_FAIR = 0.5  # of its share of the time, which either side must get at least
_CALIBRATING_S, _CALIBRATING_SHARES = 4500, (0.25, 0.5)  # of more, the rest is better trained on
_EXCERPT_S = 120.0


class Stretch(NamedTuple):
    """Some or all of a file, in seconds."""

    file: "AmbientFile"
    start: float
    seconds: float

    def read(self, share: float) -> Iterator[NDArray[Any]]:
        """A share of it, in excerpts from end to end."""
        count = max(round(share * self.seconds / _EXCERPT_S), 1)
        period = self.seconds / count
        if self.file.schema.is_sound:
            for at in range(count):
                pieces = self.file.read(self.start + at * period, share * period)
                yield from (piece.readings for piece in pieces)
            return
        seen = 0
        for piece in self.file.read(self.start, self.seconds):  # a log cannot be sought in
            times = (seen + np.arange(len(piece))) / piece.rate
            seen += len(piece)
            for (wanted,) in find_objects(label(times % period < share * period)[0]):
                yield piece.readings[wanted]


@dataclass(frozen=True, eq=False)
class Ambient:
    """Stretches by their group, such as a reader."""

    groups: Sequence[Sequence[Stretch]] = ()

    @property
    def seconds(self) -> float:
        return sum(map(_seconds, self.groups))

    @classmethod
    def divided(
        cls, sources: Sequence[Sequence["AmbientFile"]], rng: np.random.Generator, least: float = 0
    ) -> tuple[Self, Self]:
        """One to train on and one to calibrate on, with some of every source in each.

        The first has it all, if there are fewer than the `least` seconds.
        """
        sides: tuple[dict[str, list[Stretch]], ...] = defaultdict(list), defaultdict(list)
        seconds = sum(file.seconds for files in sources for file in files)
        share = float(np.clip(_CALIBRATING_S / max(seconds, 1), *_CALIBRATING_SHARES))
        for files in sources:
            whole = [Stretch(files[at], 0, files[at].seconds) for at in rng.permutation(len(files))]
            parts = _divided(whole, share) if seconds >= least else (whole, [])
            for side, stretches in zip(sides, parts, strict=True):
                for stretch in stretches:
                    side[stretch.file.group].append(stretch)
        return cls(list(sides[0].values())), cls(list(sides[1].values()))

    def excerpts(self, seconds: float, title: str) -> Iterator[tuple[int, NDArray[Any]]]:
        """Readings with their group's number, so many seconds in all. Groups get equal times."""
        sizes = np.sort([_seconds(group) for group in self.groups])
        each = (seconds - (sizes.cumsum() - sizes)) / np.arange(len(sizes), 0, -1)
        plan = []
        for number, group in enumerate(self.groups):
            left = each.max()
            share = min(left / _seconds(group), 1)
            for stretch in group:
                wanted = min(max(share * stretch.seconds, _EXCERPT_S), stretch.seconds, left)
                plan += [(number, stretch, wanted / stretch.seconds)] * bool(wanted > 0)
                left -= wanted
        with progress(None, title, round(min(seconds, self.seconds))) as bar:
            done = 0.0
            for number, stretch, share in plan:
                for part in stretch.read(share):
                    yield number, part
                    done += len(part) / (stretch.file.schema.rate or 1)
                    bar.update(int(done) - bar.n)


def _divided(files: list[Stretch], share: float) -> tuple[list[Stretch], list[Stretch]]:
    """The second side gets the `share`: of whole groups if that is fair, else of files, or time."""
    groups = defaultdict(list)
    for each in files:
        groups[each.file.group].append(each)
    for units in (list(groups.values()), [[each] for each in files]):
        sides: tuple[list[Stretch], list[Stretch]] = [], []
        totals = [0.0, 0.0]
        for unit in sorted(units, key=_seconds, reverse=True):
            sides[shorter := int(totals[1] < totals[0])].extend(unit)
            totals[shorter] += _seconds(unit) / (1 - share, share)[shorter]
        if min(totals) >= _FAIR * _seconds(files):
            order = {each.file.path: at for at, each in enumerate(files)}
            first, second = (sorted(side, key=lambda each: order[each.file.path]) for side in sides)
            return first, second
    early = [each._replace(seconds=each.seconds * (1 - share)) for each in files]
    return early, [
        each._replace(start=each.seconds * (1 - share), seconds=each.seconds * share)
        for each in files
    ]


def _seconds(stretches: Sequence[Stretch]) -> float:
    return sum(stretch.seconds for stretch in stretches)
