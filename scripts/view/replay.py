"""`Replay`: the bands, spikes and embedding of the blocks in view, from the golden model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenliquid.model.contract.design import Design
from eigenliquid.model.kernel import golden
from eigenliquid.scripts.view.history import Block, History

_MOST_BLOCKS, _MOST_SPIKES = 9, 2**26  # in view at once


@dataclass
class _Run:
    stream: golden.Stream
    readings: int = 0
    rows: dict[str, Any] | None = None


class Replay:
    """Each block is run once while it stays in view, and one that grows is run on."""

    def __init__(self, history: History, design: Design) -> None:
        self._history, self._runs = history, dict[Block, _Run]()
        frames = round(history.block_seconds * history.signal.rate / design.stride)
        self.most_blocks = int(
            np.clip(_MOST_SPIKES // design.neuron_updates(frames), 2, _MOST_BLOCKS)
        )

    def rows(self, block: Block) -> dict[str, Any]:
        """By their lane's key. Spikes have a row for each step, and the rest for each frame."""
        assert block.stream
        run = self._runs.pop(block) if block in self._runs else _Run(block.stream.copy())
        self._runs[block] = run  # the latest is the last
        if len(self._runs) > self.most_blocks + 2:
            del self._runs[next(iter(self._runs))]
        if run.rows is None or run.readings < block.readings:
            fresh = _by_lane(run.stream.watch(self._history.words_of(block)[run.readings :]))
            for key, rows in (run.rows or {}).items():
                fresh[key] = np.concatenate([rows, fresh[key]])
            run.rows, run.readings = fresh, block.readings
        return run.rows


def _by_lane(activity: golden.Activity) -> dict[str, Any]:
    rows: dict[str, Any] = {f"liquid{at}": spikes for at, spikes in enumerate(activity.spikes)}
    if activity.embedding is not None:
        rows["embedding"] = activity.embedding
    return rows | {"bands": activity.frames}
