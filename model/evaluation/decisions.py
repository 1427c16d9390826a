"""A model's decisions for each piece of the data, from the golden model or from a board."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Decisions, Samples
from eigenliquid.model.data.pieces import Piece
from eigenliquid.model.model_file import Model

Decide = Callable[[Design, Samples], Decisions]  # such as `Connection.decide`


def decisions_for(
    model: Model, pieces: Iterable[Piece], decide: Decide | None = None
) -> Iterator[tuple[Piece, Decisions]]:
    """Each piece that has samples, with their decisions."""
    design, schema = model.design, model.schema
    if decide is None:
        from eigenliquid.model.liquid import golden  # a board needs no numba

        decide, remembers = golden.decide, design.bank or design.timing.continuous
        stream = golden.Stream(design) if schema.stream_hop and remembers else None
    else:
        stream = None
    for piece in pieces:
        raw, runs = piece.records.encoded(schema, design), piece.records.runs
        if stream:  # its state runs on from one piece to the next
            words = []
            for start, end in zip(runs.starts, runs.ends, strict=True):
                if start or not piece.seen:
                    stream.restart()
                words.append(stream.feed(raw.values[max(start, piece.seen) : end]).words())
        if len(raw):
            yield (
                piece,
                Decisions.from_words(design, np.vstack(words)) if stream else decide(design, raw),
            )
