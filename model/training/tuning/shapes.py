"""The shapes that can be tuned in the time and memory, and that the board has room for."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from eigenliquid.model.chip import limits
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.support.errors import CheckFailed, InputError
from eigenliquid.model.training.budget import FOLDED, SIDES, Budget, Shape
from eigenliquid.model.training.candidates import BINS, bin_choices, graded_lags, steps_for
from eigenliquid.model.training.plan import Plan
from eigenliquid.model.training.states import States
from eigenliquid.model.training.tuning.descent import largest_basis_weight

STEPS = 8  # of a frame; a table row gets its square
STACK_LATTICES = ((8, 16), (8, 8), (4, 8))
STREAM = 32  # the usual dimension of a stack's bases
SOUND_LAGS = (0, 1, 2, 3)
DEEPER_LAGS = ((0, 2, 4), (0, 4, 8), (0, 5, 11))  # each layer hears a longer time than the last
USUAL_LAYERS = 3

_LONGEST_IF_LARGE = 89  # frames, so the largest lattice is tuned on short series only
_LARGEST_BATCH = 2**19  # neurons times frames; the gradient then needs half a gigabyte


def shapes_to_tune(drawn: States, horizon: int, plan: Plan) -> list[Shape]:
    """For batches of `horizon` frames: the deepest stack and one liquid, as `--layers` allows.

    The one to prefer is first. That is the stack for sound, and otherwise the cheaper liquid.
    """
    budget = Budget(drawn.reservoir.front_end, drawn.targets, plan, plan.board)
    stacks = (each for each in _stacks(drawn, horizon, plan) if budget.holds(each))
    if (plan.layers or 1) > 1:
        return [next(stacks, None) or _unfitting_stack(drawn, horizon, plan)]
    single = plan.layers or (plan.learn and not plan.board)  # which a small board has room for
    found = [_lone(drawn, horizon, plan, budget), None if single else next(stacks, None)]
    if not any(found) and plan.epochs:
        raise InputError(_why_none(horizon, plan))
    return [each for each in found[:: -1 if drawn.reservoir.front_end.level else 1] if each]


def _stacks(drawn: States, horizon: int, plan: Plan) -> Iterator[Shape]:
    """From the most neurons."""
    timing, frames = drawn.reservoir.timing, drawn.raw
    guided = all(target.guides for target in drawn.targets)
    if not guided or frames.lengths.max() == 1 or plan.layout in ("folded", "factored"):
        return
    steps = plan.steps or min(STEPS, limits.MAX_STEPS // timing.max_frames)
    timing = replace(timing, steps_per_frame=steps, bins=plan.bins or _most_bins(timing, plan))
    for lattice in [plan.lattice] if plan.lattice else STACK_LATTICES:
        shape = _with_stream(drawn, lattice, timing, plan)
        if shape.neurons * timing.bins > limits.MAX_STATES or shape.stream > shape.neurons:
            continue
        for layers in [plan.layers] if plan.layers else range(USUAL_LAYERS, 1, -1):
            neurons = layers * shape.neurons
            if neurons * horizon <= _LARGEST_BATCH and largest_basis_weight(neurons, steps):
                yield replace(shape, deeper=DEEPER_LAGS[: layers - 1])


def _unfitting_stack(drawn: States, horizon: int, plan: Plan) -> Shape:
    """The user's stack although the board cannot hold it, or the reason why there is none."""
    if drawn.raw.lengths.max() == 1:
        raise InputError("A stack of liquids needs series or windows, not table rows.")
    if not all(target.guides for target in drawn.targets):
        raise InputError("An anomaly score needs a single liquid. Leave --layers out.")
    if (shape := next(_stacks(drawn, horizon, plan), None)) is None:
        raise InputError(
            f"No stack of {plan.layers} liquids can be tuned on series of {horizon:,} frames. "
            "Give --bank, or fewer layers, neurons, steps, bins or dimensions."
        )
    if plan.board and (plan.board.required or plan.deadline_us):
        raise CheckFailed(
            f"No stack of {plan.layers} liquids fits the {plan.board.name}"
            f"{' in that time' * bool(plan.deadline_us)}. Use fewer layers, or a larger board."
        )
    return shape


def _with_stream(drawn: States, lattice: tuple[int, int], timing: Timing, plan: Plan) -> Shape:
    """A liquid that learns its own basis."""
    words, front_end = drawn.raw.values.shape[1], drawn.reservoir.front_end
    lags = graded_lags(drawn.raw.lengths, words, plan, front_end.bank is not None)[0]
    if front_end.level and words * len(SOUND_LAGS) <= limits.MAX_INPUTS:
        lags = SOUND_LAGS
    usual = min(STREAM, lattice[0] * lattice[1] // 4)
    stream = plan.dimension if isinstance(plan.dimension, int) else usual
    return Shape(lattice=lattice, words=words, lags=lags, timing=timing, graded=True, stream=stream)


def _lone(drawn: States, horizon: int, plan: Plan, budget: Budget) -> Shape | None:
    """The one that does the most work. To listen to sound it tunes its basis, if that fits."""

    def suits(shape: Shape) -> bool:
        dimension = budget.dimension(shape)
        ample = dimension == FOLDED or (dimension or 0) >= budget.ample_dimension
        return shape.neurons * horizon <= _LARGEST_BATCH and (ample or dimension == plan.dimension)

    length, wanted = float(np.median(drawn.raw.lengths)), _lone_shapes(drawn, horizon, plan)
    found = [shape for each in wanted for shape in budget.shapes(each, length) if suits(shape)]
    best = max(found, key=lambda shape: shape.neurons * shape.timing.steps_per_frame, default=None)
    guided = all(target.guides for target in drawn.targets)
    if best and guided and plan.levelled and plan.listens and plan.layout in ("auto", "shared"):
        streaming = _with_stream(drawn, best.lattice, best.timing, plan)
        for shape in (streaming, replace(streaming, lags=best.lags)):
            whole = largest_basis_weight(shape.neurons, shape.timing.steps_per_frame)
            if whole and shape.stream <= shape.neurons and budget.holds(shape):
                return shape
    return best


def _lone_shapes(drawn: States, horizon: int, plan: Plan) -> Iterator[Shape]:
    """Behind the drawn liquid's front end, from the most bins and lags."""
    timing, frames, banked = drawn.reservoir.timing, drawn.raw, drawn.reservoir.bank is not None
    rows, words = frames.lengths.max() == 1, frames.values.shape[1]
    large = not rows and horizon <= _LONGEST_IF_LARGE
    lattice = plan.lattice or (SIDES[not large], SIDES[not large])
    steps = steps_for(STEPS**2 if rows else STEPS, plan, timing.max_frames)
    choices = reversed(bin_choices(steps, lattice, _most_bins(timing, plan)))
    for bins in [plan.bins] if plan.bins else choices:
        timed = replace(timing, steps_per_frame=steps, bins=bins)
        for lags in graded_lags(frames.lengths, words, plan, banked):
            yield Shape(lattice=lattice, words=words, lags=lags, timing=timed, graded=True)


def _most_bins(drawn: Timing, plan: Plan) -> int:
    """A tuned liquid has more to say about the order of events than the drawn one that chose."""
    return BINS[-1] if drawn.bins >= BINS[-2] or plan.acoustic else drawn.bins


def _why_none(horizon: int, plan: Plan) -> str:
    if plan.deadline_us:
        return (
            f"No liquid that can be tuned keeps within {plan.deadline_us:g} microseconds. "
            "Allow more, or leave --epochs out."
        )
    board = f" Or it does not fit the {plan.board.name}." if plan.board else ""
    return (
        f"No liquid can be tuned on series of {horizon:,} frames: neurons times frames may be "
        f"at most {_LARGEST_BATCH:,}.{board} Give --bank, a smaller lattice or --epochs 0."
    )
