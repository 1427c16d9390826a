"""Drawing a liquid, with each neuron's gain and bias set for the inputs that it will hear."""

from dataclasses import dataclass

import numpy as np

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.chip.formats import signed_range
from eigenliquid.model.liquid import reference
from eigenliquid.model.liquid.lattice import GAIN_UNIT, LINK_UNIT, MAX_GAIN, Liquid, draw_links
from eigenliquid.model.stages.scaler import CODES_PER_DEVIATION

ONSET = 25.0  # about the current at which a neuron starts to fire
LINK_CURRENT = (2.5, 10.0)  # per spike, at the shortest time constant
_SETTLED_STEPS = 2048


@dataclass(frozen=True, kw_only=True)
class Style:
    """The character of a liquid."""

    drive: float = 100.0  # the standard deviation of the current that the inputs cause
    # The mean current lies this many of those deviations above the onset of firing. A neuron
    # near 0 is silent for half of the data, which makes it nonlinear; one near 2 is almost linear.
    headroom: tuple[float, float] = (-1.0, 2.0)
    density: float = 0.25  # the chance of an input link
    aligned: float = 0.0  # the share of neurons wired along the difference of two frames
    decays: tuple[int, ...] = formats.DECAY_SHIFTS[:1]


def draw_liquid(
    lattice: tuple[int, int],
    style: Style,
    codes: Floats,
    steps: int,
    rng: np.random.Generator,
) -> Liquid:
    """A liquid for inputs like `codes` (frames, inputs), in samples of about `steps` steps."""
    rows, columns = lattice
    neurons = rows * columns
    excitatory, signs = draw_links(rows, columns, rng)
    weights = _input_weights(neurons, style, codes, rng)
    decay = rng.choice(style.decays, neurons)
    lasting = 2.0**decay  # steps for which a spike's current lasts, in effect

    # An input neuron's rate is close to proportional to its code.
    rate = middle_rate(steps)
    heard = rate * (1 + codes * CODES_PER_DEVIATION / formats.CODE_MIDDLE) @ weights.T
    spread = np.maximum(heard.std(axis=0), 0.1 * rate)
    gain = (style.drive / (lasting * spread)).clip(GAIN_UNIT, MAX_GAIN)
    bias = ONSET + style.drive * rng.uniform(*style.headroom, neurons)
    bias -= gain * lasting * heard.mean(axis=0)

    shortest = 2.0 ** formats.DECAY_SHIFTS[0]
    link = rng.uniform(*LINK_CURRENT, signs.shape) * (shortest / lasting / gain)[:, None]
    levels = np.rint(link / LINK_UNIT).clip(1, signed_range(formats.LATTICE_WEIGHT_BITS)[1])
    return Liquid(
        rows=rows,
        columns=columns,
        excitatory=excitatory,
        input_weights=weights,
        lattice_weights=signs * levels * LINK_UNIT,
        gain=gain,
        bias=bias,
        decay=decay,
    )


def _input_weights(neurons: int, style: Style, codes: Floats, rng: np.random.Generator) -> Integers:
    """Weights of -1, 0 and 1. Every neuron hears an input that varies, if there is one."""
    shape = (neurons, codes.shape[1])
    varies = np.ptp(codes, axis=0) > 0
    varies |= not varies.any()
    linked = rng.random(shape) < max(style.density, min(2 / varies.sum(), 0.75))
    weights = linked * varies * rng.choice([-1, 1], shape)

    first, second = rng.integers(len(codes), size=(2, neurons))
    difference = codes[first] - codes[second]
    large = np.abs(difference) > 0.75 * np.abs(difference[:, varies]).mean(axis=1, keepdims=True)
    aligned = rng.random(neurons) < style.aligned
    weights[aligned] = (np.sign(difference) * large)[aligned]

    deaf = np.flatnonzero(~weights.any(axis=1))
    weights[deaf, rng.choice(np.flatnonzero(varies), len(deaf))] = rng.choice([-1, 1], len(deaf))
    return weights


def middle_rate(steps: int) -> float:
    """Spikes per step of an input neuron at the middle code. It falls as the neuron adapts."""
    current = reference.INPUT_BIAS + reference.CODE_UNIT * formats.CODE_MIDDLE
    v, u, spikes = reference.FLOOR, reference.B * reference.FLOOR, 0
    steps = min(max(steps, 8), _SETTLED_STEPS)
    for _ in range(steps):
        v, u, spike = reference.izhikevich_step(v, u, current)
        spikes += spike
    return spikes / steps
