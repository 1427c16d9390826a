"""`Recorder`: a series of takes from a live signal, each after a countdown."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from eigenliquid.model.support.errors import InputError
from eigenliquid.scripts.view.history import Words

_MOST_SECONDS, _MOST_TAKES, _LONGEST_COUNTDOWN = 3600, 1000, 60
_LEAST_SECONDS = 0.25  # of a take that is cut short. Less holds no event, and may not train.


class Recorder:
    """It keeps time by counting readings, so a slow page or board changes no take."""

    def __init__(
        self,
        name: str,
        save: Callable[[Words], object],
        rate: float,
        *,
        takes: int,
        seconds: float,
        countdown: float,
    ) -> None:
        if not (takes in range(1, _MOST_TAKES + 1) and 0 <= countdown <= _LONGEST_COUNTDOWN):
            raise InputError(
                f"Record 1 to {_MOST_TAKES:,} takes, with a countdown of 0 to "
                f"{_LONGEST_COUNTDOWN} s."
            )
        if not 0 < seconds <= _MOST_SECONDS:
            raise InputError(f"A take lasts more than 0 and up to {_MOST_SECONDS:,} s.")
        self._name, self._save, self._rate = name, save, rate
        self._takes, self._take = takes, 1
        self._countdown, self._length = round(countdown * rate), math.ceil(seconds * rate)
        self._at = -self._countdown  # readings into the take
        self._parts: list[Words] = []

    @property
    def is_done(self) -> bool:
        return self._take > self._takes

    def feed(self, words: Words) -> None:
        while len(words) and not self.is_done:
            wanted = -self._at if self._at < 0 else self._length - self._at
            part, words = words[:wanted], words[wanted:]
            if self._at >= 0:
                self._parts.append(part)
            self._at += len(part)
            if self._at == self._length:
                self._take += 1
                self.cut()

    def cut(self) -> None:
        """Save what there is of this take, and count down again. No file has a gap."""
        parts, self._parts, self._at = self._parts, [], -self._countdown
        if sum(map(len, parts)) >= min(self._length, _LEAST_SECONDS * self._rate):
            self._save(np.concatenate(parts))

    def fields(self) -> dict[str, Any]:
        return {
            "name": self._name,
            "take": self._take,
            "takes": self._takes,
            "countdown": math.ceil(max(-self._at, 0) / self._rate),
            "share": round(max(self._at, 0) / self._length, 2),
        }
