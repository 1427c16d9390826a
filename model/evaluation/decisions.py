"""A model's decisions for each piece of the data, from the golden model or from a board."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Decisions, Samples
from eigenliquid.model.data.options import Dialect
from eigenliquid.model.data.samples.pieces import read_pieces
from eigenliquid.model.data.samples.records import Records
from eigenliquid.model.estimators.model_file import Model
from eigenliquid.model.kernel.specification import result_packet
from eigenliquid.model.support.errors import InputError

Decide = Callable[[Design, Samples], Decisions]  # such as `Connection.decide`

_FEW_STEPS = 1024
_ROOM_FOR_TWO = 6  # windows. In a shorter take, a second event is more likely the model's mistake.


def longest_take(model: Model) -> float:
    """In readings: 30 s, or ten windows. More is a stream, and not one example of a class."""
    return max(30 * (model.schema.rate or 0), 10 * model.design.timing.frames * model.design.stride)


def decisions_for(
    model: Model,
    data: str | Path,
    dialect: Dialect | None = None,
    decide: Decide | None = None,
    *,
    group: str | None = None,
    name_pattern: str | None = None,
    unlabelled: bool = False,
) -> Iterator[tuple[Records, Decisions]]:
    """Each piece of DATA that has samples, with their decisions.

    If the data is `unlabelled`, nothing vouches that a take has just one class.
    """
    design, schema = model.design, model.schema
    remembers = bool(schema.stream_hop and (design.bank or design.timing.continuous))
    whole_files, stream = remembers and decide is not None, None  # each call restarts a board
    if decide is None and remembers:
        from eigenliquid.model.kernel import golden  # a board needs no numba

        stream = golden.Stream(design)
    decide = decide or _decide
    pieces = read_pieces(
        data, schema, dialect, group=group, name_pattern=name_pattern, whole_files=whole_files
    )
    for number, records in enumerate(pieces):
        runs = records.runs
        whole_takes = not schema.window and design.timing.continuous
        if whole_takes and unlabelled:
            alone = not number and len(records) == 1 and not Path(data).is_dir()
            _check_one_event_each(model, records, alone=alone)
        elif not design.timing.frames:
            _check_lengths(design, records, records.lengths(schema))
        raw = records.encoded(schema, design)
        if stream:  # its state runs on from one piece to the next
            words = []
            for start, end in zip(runs.starts, runs.ends, strict=True):
                if start or not records.seen:
                    stream.restart()
                words.append(stream.feed(raw.values[max(start, records.seen) : end]).words())
        if not len(raw):
            continue
        if whole_takes:
            from eigenliquid.model.kernel.recordings import decide_recordings

            yield records, decide_recordings(design, records.samples(schema), decide)
        elif stream:
            yield records, Decisions.from_words(design, np.vstack(words))
        else:
            yield records, decide(design, raw)


def _decide(design: Design, raw: Samples) -> Decisions:
    """The slow specification is done with a few short samples before the kernel would be loaded."""
    steps = raw.lengths.sum() * design.timing.steps_per_frame * len(design.liquids)
    if steps > _FEW_STEPS or design.bank or design.timing.hop:
        from eigenliquid.model.kernel import golden

        return golden.decide(design, raw)
    raw.check_against(design)
    packets = [result_packet(design, raw.frames(at)) for at in range(len(raw))]
    return Decisions.from_words(design, packets)


def _check_lengths(design: Design, records: Records, lengths: Integers) -> None:
    frames, most = lengths // design.stride, design.timing.max_frames
    for at in np.flatnonzero(frames > most):
        raise InputError(
            f"{_name(records, at)} has {frames[at]:,} frames; the model takes 1 to {most:,}, and "
            "gives one answer for them. Cut it into takes or, to find the events in it with "
            "`detect`, train a model with --background."
        )


def _check_one_event_each(model: Model, records: Records, *, alone: bool) -> None:
    """Among others, a long take may well be of one background class. Alone it is a stream."""
    from eigenliquid.model.kernel.events import Detector

    design, lengths = model.design, records.spans.lengths
    windows = lengths // (design.timing.frames * design.stride)
    way_out = "`predict` gives one answer for a take. `detect` lists a recording's events."
    if alone and lengths[0] > longest_take(model):
        raise InputError(f"{_name(records, 0)} is {windows[0]:,} windows long. {way_out}")
    for at in np.flatnonzero(windows >= _ROOM_FOR_TWO):
        words = design.encoder.encode(records.samples(model.schema, [at]).frames(0))
        events = Counter(event.task for event in Detector(design).feed(words))
        if (count := max(events.values(), default=0)) > 1:
            raise InputError(f"{_name(records, at)} holds {count:,} events. {way_out}")


def _name(records: Records, sample: int) -> str:
    file = records.table.file_of(records.rows[sample])
    return (
        f"Sample {sample + 1:,} of {file}" if len(records) > 1 and file == records.source else file
    )
