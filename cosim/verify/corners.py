"""Ways to push a random design to where fixed-point hardware tends to break."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.chip.formats import signed_range
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel import golden
from eigenliquid.model.stages.basis import Basis
from eigenliquid.model.stages.bypass import Bypass
from eigenliquid.model.stages.graded_inputs import GradedInputs
from eigenliquid.model.stages.layer import Layer
from eigenliquid.model.stages.network import Network
from eigenliquid.model.stages.prototypes import Prototypes
from eigenliquid.model.stages.stack import stream_fits
from eigenliquid.model.stages.task import Task

_TOP_GAIN = 2**formats.GAIN_BITS - 1


def _ends(rng: Generator, bits: int, like: Integers) -> Integers:
    """The two ends of a signed range. Each row leans to one of them, or is all one."""
    lean = rng.choice([0, 0.1, 0.5, 0.9, 1], (len(like),) + (1,) * (like.ndim - 1))
    return np.where(rng.random(like.shape) < lean, *signed_range(bits))


def _widths(network: Network) -> tuple[int, int]:
    """Of an input weight, and of a neuron's bias."""
    if network.graded is None:
        return formats.INPUT_WEIGHT_BITS, formats.BIAS_BITS
    return formats.GRADED_WEIGHT_BITS, formats.GRADED_BIAS_BITS


def _graded(network: Network, gain: Integers, retention: Integers) -> GradedInputs | None:
    """These values, clipped to their ranges, if the network has graded inputs."""
    return network.graded and GradedInputs(
        gain=gain.clip(0, 2**formats.GRADED_GAIN_BITS - 1),
        retention=retention.clip(0, 2**formats.DRIVE_SHIFT - 1),
    )


def _anywhere(rng: Generator, design: Design) -> Design:
    """Every parameter from anywhere in its range, at any order of magnitude."""

    def spread(bits: int, shape: tuple[int, ...]) -> Integers:
        return rng.integers(*signed_range(bits), shape, endpoint=True) >> rng.integers(0, 7, shape)

    def changed(layer: Layer) -> Layer:
        network, inputs, neurons = layer.network, layer.scaler.lag.shape, (layer.network.neurons,)
        scaler = replace(
            layer.scaler,
            centre=spread(formats.RAW_BITS, inputs),
            scale=spread(formats.RAW_BITS, inputs) >> rng.integers(0, 8, inputs),
        )
        network = replace(
            network,
            gain=np.abs(spread(formats.GAIN_BITS + 1, neurons)).clip(0, _TOP_GAIN),
            bias=spread(_widths(network)[1], neurons),
            graded=_graded(
                network,
                np.abs(spread(formats.GRADED_GAIN_BITS + 1, neurons)),
                rng.integers(2**formats.DRIVE_SHIFT, size=neurons),
            ),
        )
        return replace(layer, scaler=scaler, network=network)

    bound = design.bias_bound
    return design.replace(
        liquids=tuple(map(changed, design.liquids)),
        tasks=tuple(
            replace(task, bias=rng.integers(-bound, bound, task.bias.shape, endpoint=True))
            for task in design.tasks
        ),
    )


def _saturated(rng: Generator, design: Design) -> Design:
    """Extreme weights, gains and scales, which drive filters, codes and synapses to both rails."""

    def changed(layer: Layer) -> Layer:
        scaler, network = layer.scaler, layer.network
        weight_bits, bias_bits = _widths(network)
        gain, retention = (_ends(rng, formats.RAW_BITS, network.gain) for _ in range(2))
        scaler = replace(
            scaler,
            centre=_ends(rng, formats.RAW_BITS, scaler.centre),
            scale=_ends(rng, formats.RAW_BITS, scaler.scale)
            >> rng.choice([0, 13], len(scaler.lag)),
        )
        network = replace(
            network,
            input_weights=_ends(rng, weight_bits, network.input_weights),
            lattice_weights=_ends(rng, formats.LATTICE_WEIGHT_BITS, network.lattice_weights),
            gain=np.full_like(network.gain, _TOP_GAIN),
            bias=_ends(rng, bias_bits, network.bias),
            graded=_graded(network, np.abs(gain), retention),
        )
        return replace(layer, scaler=scaler, network=network)

    bank, loudest = design.bank, 2**formats.COEFFICIENT_SHIFT - 1
    return design.replace(
        liquids=tuple(map(changed, design.liquids)),
        bank=bank and replace(bank, gain=rng.choice([-loudest, loudest], bank.bands)),
    )


def _deaf(layer: Layer, bias: Integers) -> Layer:
    """With only this bias to drive its lattice."""
    network, zeros = layer.network, np.zeros_like(bias)
    graded = _graded(network, zeros, zeros)
    return replace(layer, network=replace(network, gain=zeros, bias=bias, graded=graded))


def with_bases(design: Design, liquids: Sequence[Layer], bases: Sequence[Basis]) -> Design:
    """With these layers and bases. The largest weights give way until the stream just fits."""
    weights = np.array([basis.weights for basis in bases], np.int64)
    while not stream_fits(list(weights), design.timing.steps_per_frame):
        weights -= np.sign(weights) * (abs(weights) == abs(weights).max())
    pairs = zip(liquids, weights, strict=True)
    return design.replace(liquids=tuple(replace(each, basis=Basis(own)) for each, own in pairs))


def _fullest(rng: Generator, design: Design) -> Design:
    """Every neuron fires at every step, into the largest scores and margins that can be."""
    network, bound = design.network, design.bias_bound
    low, high = signed_range(design.bits)
    sign = 1 if design.basis is None else -1  # the basis is negative
    tasks = []
    for task in design.tasks:
        # One class stands alone at one end of the range, with the rest at the other.
        alone = np.arange(len(task.classes)) == rng.integers(len(task.classes))
        up = alone == (rng.random() < 0.7)
        weights = np.broadcast_to(np.where(up, high, low)[:, None], task.weights.shape)
        bias = np.broadcast_to(sign * np.where(up, bound, -bound), task.bias.shape)
        far = task.prototypes and Prototypes(
            weights=np.full_like(task.prototypes.weights, low),
            bias=np.full_like(task.prototypes.bias, -sign * bound),
            bypass=task.prototypes.bypass and _farthest(rng, task.prototypes.bypass),
        )
        tasks.append(replace(task, weights=weights.copy(), bias=bias.copy(), prototypes=far))
    top_bias = np.full_like(network.bias, signed_range(_widths(network)[1])[1])
    liquids = [_deaf(layer, top_bias) for layer in design.liquids]
    basis = Basis(None if design.basis is None else np.full_like(design.basis, low))
    design = design.replace(tasks=tuple(tasks))
    if design.stacked:
        return with_bases(design, liquids, [basis] * len(liquids))
    return design.replace(liquids=(replace(liquids[0], basis=basis),))


def _farthest(rng: Generator, bypass: Bypass) -> Bypass:
    """The heaviest weights and the largest biases, with the least shifts."""
    weight = max(
        signed_range(formats.BYPASS_WEIGHT_BITS)[0], -(formats.BYPASS_WEIGHT_SUM // bypass.inputs)
    )
    return replace(
        bypass,
        weights=np.full_like(bypass.weights, weight),
        bias=np.full_like(bypass.bias, rng.choice([-1, 1]) * formats.BYPASS_BOUND),
        shift=formats.LEAST_BYPASS_SHIFT,
        liquid_shift=0,
    )


def _silent(rng: Generator, design: Design) -> Design:
    """No lattice neuron ever fires, and the biases that then decide are equal or one apart."""
    return design.replace(
        liquids=tuple(_deaf(layer, -layer.network.bias) for layer in design.liquids),
        tasks=tuple(
            replace(task, bias=rng.integers(-1, 1, task.bias.shape)) for task in design.tasks
        ),
    )


def _tied(rng: Generator, design: Design) -> Design:
    """Classes share their weights, so that scores are equal or one apart."""
    tasks = []
    for task in design.tasks:
        twins = rng.integers(2, size=len(task.classes))
        bias = rng.integers(2, size=task.bias.shape) * rng.integers(2)
        tasks.append(replace(task, weights=task.weights[twins], bias=bias))
    return design.replace(tasks=tuple(tasks))


CORNERS: dict[str, Callable[[Generator, Design], Design]] = {
    "ordinary": lambda rng, design: design,
    "anywhere": _anywhere,
    "saturated": _saturated,
    "fullest": _fullest,
    "silent": _silent,
    "tied": _tied,
}


def extreme_samples(rng: Generator, raw: Samples) -> Samples:
    """The samples with some words moved to the ends of their range, and some to anywhere in it."""
    anywhere = rng.integers(*signed_range(formats.RAW_BITS), raw.values.shape, endpoint=True)
    choices = [raw.values, anywhere, _ends(rng, formats.RAW_BITS, raw.values)]
    values = np.choose(rng.integers(len(choices), size=raw.values.shape), choices)
    return replace(raw, values=values.astype(np.int16))


def with_close_limits(rng: Generator, design: Design, raw: Samples) -> Design:
    """Limits at the extremes of these readings, but for one or two that are a step inside."""
    ends = np.stack([raw.values.min(axis=0), raw.values.max(axis=0)], axis=1).astype(np.int64)
    ends += np.array([1, -1]) * (rng.random(ends.shape) * ends.size < 1.5)
    ends = ends.clip(*signed_range(formats.RAW_BITS))

    def limited(task: Task) -> Task:
        if not ((near := task.prototypes) and near.bypass):
            return task
        return replace(task, prototypes=replace(near, bypass=replace(near.bypass, limits=ends)))

    return design.replace(tasks=tuple(map(limited, design.tasks))) if design.bypass else design


def with_close_thresholds(rng: Generator, design: Design, raw: Samples) -> Design:
    """Early and reject margins at, or one away from, margins that these samples reach."""
    widest = design.context.widest_margin

    def near_margins(design: Design, field: str, used: float) -> Design:
        margins = golden.decide(design, raw).margins[rng.integers(len(raw))]
        margins = margins + rng.choice([-1, 0, 0, 1], len(margins))
        margins = (margins * (rng.random(len(margins)) < used)).clip(0, widest).tolist()
        pairs = zip(design.tasks, margins, strict=True)
        return design.replace(tasks=tuple(replace(task, **{field: m}) for task, m in pairs))

    if design.timing.looks > 1:
        for _ in range(rng.integers(1, 3)):  # a second round takes its margins from later looks
            design = near_margins(design, "early_margin", used=0.9)
    return near_margins(design, "reject_margin", used=0.5)
