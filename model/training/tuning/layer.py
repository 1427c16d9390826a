"""`TunedLayer`: the numbers that tuning moves in one liquid, and the integers that they stand for.

The numbers are scaled so that one learning rate suits them all. Weights lie within -1 and 1. They
are rounded going forward, and not at all going back.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from eigenliquid.model.chip import formats
from eigenliquid.model.liquid.lattice import LINK_UNIT, InputFilters, Liquid
from eigenliquid.model.stages.basis import Basis
from eigenliquid.model.stages.layer import Layer
from eigenliquid.model.stages.network import senders
from eigenliquid.model.stages.scaler import Scaler
from eigenliquid.model.training.graded_wiring import LARGEST_LINK, LARGEST_WEIGHT
from eigenliquid.model.training.tuning import signals, twin
from eigenliquid.model.training.tuning.adam import Parameters
from eigenliquid.model.training.tuning.normalising import Statistics
from eigenliquid.model.training.tuning.signals import flat
from eigenliquid.model.training.tuning.threads import Aside
from eigenliquid.model.training.tuning.twin import Singles

LATTICE_DAMPING = 0.5  # of the gradient; undamped, it can grow from frame to frame
WEIGHT_SPREAD = 0.25  # as drawn

_INHIBITORY_SHARE = 0.5
_CURRENT = 60.0  # from one deviation of the weighted inputs at a gain of 1, or from a bias of 1
_LINK_CURRENT = 224.0  # from a neighbour that fires at every step, at the largest weight
_SLOWEST_FRAMES = 8
_STREAM_CODES = 32  # for one deviation, so that the codes span four each way
_LEAST_VARIANCES = 1.0, 16.0**2  # of a stream's word, and of a neuron's weighted codes
_BOUNDS: dict[str, tuple[float, float]] = {
    "inputs": (-1, 1),
    "basis": (-1, 1),
    "links": (0, 1),
    "gain": (0.01, np.inf),
    "link_gain": (-np.inf, 1.8),  # the most that the chip holds
}


@dataclass(frozen=True, eq=False, kw_only=True)
class LayerStart:
    lattice: tuple[int, int]
    scaler: Scaler  # a later layer's centres and scales follow the stream that it hears
    excitatory: NDArray[np.bool_]
    parameters: Parameters


def drawn_layer(
    lattice: tuple[int, int], scaler: Scaler, dimension: int, rng: np.random.Generator
) -> LayerStart:
    """With a dimension of 0 it has no basis."""
    neurons = lattice[0] * lattice[1]
    drawn = {
        "inputs": rng.normal(0, WEIGHT_SPREAD, (neurons, len(scaler.lag))).clip(-1, 1),
        "gain": np.ones(neurons),
        "bias": rng.uniform(0, 0.8, neurons),
        "slowness": rng.normal(-2, 1.5, neurons),
        "links": rng.uniform(0, 0.3, (neurons, len(formats.NEIGHBOURS))),
        "link_gain": np.full(neurons, -0.5),
        "decay": rng.normal(-1, 1, neurons),
        "basis": rng.normal(0, WEIGHT_SPREAD, (dimension, neurons)).clip(-1, 1),
    }
    return LayerStart(
        lattice=lattice,
        scaler=scaler,
        excitatory=rng.permutation(neurons) >= _INHIBITORY_SHARE * neurons,
        parameters={name: values.astype(np.float32) for name, values in drawn.items()},
    )


class Traits(NamedTuple):
    """What the layers of a stack have in common."""

    steps: int  # of the twin's frame
    largest_basis: int  # weight
    linked: bool
    remembers: bool  # whether input filters carry over from frame to frame


class TunedLayer:
    """`forward` keeps what `backward` needs, and leaves `layer` as the chip would hold it."""

    def __init__(self, start: LayerStart, traits: Traits, *, hears_stream: bool) -> None:
        self.parameters = dict(start.parameters)
        self._start, self._traits, self._hears_stream = start, traits, hears_stream
        self._scaler, self._buffer = start.scaler, signals.Buffers()
        self._taps = start.scaler.channel.astype(np.int64), start.scaler.lag.astype(np.int64)
        self._of_stream, self._of_weighted = map(Statistics, _LEAST_VARIANCES)
        self._senders = senders(*start.lattice)
        self._hearers = self._senders.argsort(axis=0)
        self._signs = np.where(start.excitatory[self._senders], 1, -1).astype(np.float32)
        self._signs *= traits.linked
        self._heard = twin.heard_rows(*start.lattice)

    @property
    def reached(self) -> LayerStart:
        """For more tuning to start from."""
        return replace(self._start, parameters={n: v.copy() for n, v in self.parameters.items()})

    @property
    def layer(self) -> Layer:
        basis = Basis(self._basis.astype(np.int8) if len(self._basis) else None)
        return Layer(scaler=self._scaler, network=self._network, basis=basis)

    def forward(self, words: Singles, kept: Singles, pace: float) -> Singles:
        """The stream after this layer or, if it has no basis, its counts."""
        (neurons, inputs), frames = self.parameters["inputs"].shape, words.shape[1]
        self._values, self._codes = (self._buffer(n, inputs, frames) for n in ("values", "codes"))
        self._weighted, self.counts = (self._buffer(n, neurons, frames) for n in ("sums", "counts"))
        self._trace = self._buffer("trace", frames, neurons, twin.TRACED, kind=np.int16)
        self._kept = kept

        signals.lagged(words, *self._taps, self._values)
        if self._hears_stream:
            self._follow_stream(pace)
        centre, scale = np.array([self._scaler.centre, self._scaler.scale], np.float32)
        signals.encode(self._values, centre, scale, self._codes)
        self._weights = np.rint(self.parameters["inputs"] * LARGEST_WEIGHT)
        np.matmul(self._weights, flat(self._codes), out=flat(self._weighted))
        self._of_weighted.follow(self._weighted, pace)
        self._run(self._fold())
        return self._projected(words)

    def backward(self, of_stream: Singles, aside: Aside) -> Parameters:
        """`of_stream` becomes that of the stream before. The result waits on `aside`."""
        found: Parameters = {"basis": self._basis}
        of_currents = of_stream
        if len(self._basis):
            of_currents = self._buffer("of_currents", *self.counts.shape[:2])
            np.matmul(self._basis.T, flat(of_stream), out=flat(of_currents))
            aside.submit(self._back_to_basis, of_stream.copy(), found)
        returning = self._links * ((1 - self._lasting) * LATTICE_DAMPING)[:, None]
        returning = np.take_along_axis(returning, self._hearers, axis=0)
        traced = self._kept, self._trace, self._traits.steps, self._lasting
        twin.back_to_currents(of_currents, *traced, self._hearers, returning)
        aside.submit(self._back_to_links, of_currents, found)
        of_weighted = self._back_to_drives(of_currents, found)
        aside.submit(self._back_to_weights, of_weighted, found)
        if self._hears_stream:
            self._back_to_stream(of_weighted, of_stream)
        return found

    def keep_within_bounds(self) -> None:
        """A weight stays within its width, and a link keeps its sender's sign."""
        for name, bounds in _BOUNDS.items():
            self.parameters[name].clip(*bounds, out=self.parameters[name])

    def _follow_stream(self, pace: float) -> None:
        self._of_stream.follow(self._values, pace)
        scale = _STREAM_CODES * 2**formats.SCALE_SHIFT / self._of_stream.spread
        both = np.rint([self._of_stream.mean, scale]).clip(*formats.signed_range(formats.RAW_BITS))
        self._scaler = replace(
            self._scaler, centre=both[0].astype(np.int16), scale=both[1].astype(np.int16)
        )

    def _fold(self) -> Liquid:
        """In the units of Eq. 7, with the statistics in the gain and the bias."""
        given, traits, (rows, columns) = self.parameters, self._traits, self._start.lattice
        self._gain = _CURRENT * given["gain"] / self._of_weighted.spread
        self._slow = expit(given["slowness"]) * traits.remembers
        self._retention = 1 - 1 / (1 + (_SLOWEST_FRAMES - 1) * self._slow)
        self._long = expit(given["decay"])
        decay = np.rint(formats.DECAY_SHIFTS[0] + (len(formats.DECAY_SHIFTS) - 1) * self._long)
        self._lasting = np.exp(-traits.steps / 2**decay)
        levels = np.rint(given["links"] * LARGEST_LINK) * self._signs
        link_gain = _LINK_CURRENT / LARGEST_LINK * np.exp(given["link_gain"])
        self._link_unit = link_gain[:, None] / traits.steps
        self._links = levels * self._link_unit
        return Liquid(
            rows=rows,
            columns=columns,
            excitatory=self._start.excitatory,
            input_weights=self._weights,
            lattice_weights=levels * LINK_UNIT,
            gain=link_gain / LINK_UNIT / 2**decay,
            bias=_CURRENT * given["bias"] - self._gain * self._of_weighted.mean,
            decay=decay,
            graded=InputFilters(gain=self._gain, retention=self._retention),
        )

    def _run(self, liquid: Liquid) -> None:
        self._network = liquid.quantised()
        self._constants = twin.constants_of(self._network)
        state = self._buffer("state", liquid.neurons, twin.VARIABLES, kind=np.int16)
        ring = self._buffer("ring", twin.RING, liquid.neurons, kind=np.int8)
        state[:] = ring[:] = 0
        wiring = self._constants, self._network.lattice_weights.astype(np.int8), self._heard
        given = self._traits.steps, self._weighted, self._kept
        twin.run(*wiring, *given, state, ring, self._trace, self.counts)

    def _projected(self, words: Singles) -> Singles:
        self._basis = np.rint(self.parameters["basis"] * self._traits.largest_basis)
        if not len(self._basis):
            return self.counts
        stream = self._buffer("stream", len(self._basis), words.shape[1])
        np.matmul(self._basis, flat(self.counts), out=flat(stream))
        if self._hears_stream:
            stream += words
        return stream

    def _back_to_basis(self, of_stream: Singles, found: Parameters) -> None:
        found["basis"] = flat(of_stream) @ flat(self.counts).T * self._traits.largest_basis

    def _back_to_weights(self, of_weighted: Singles, found: Parameters) -> None:
        found["inputs"] = flat(of_weighted) @ flat(self._codes).T * LARGEST_WEIGHT

    def _back_to_links(self, of_currents: Singles, found: Parameters) -> None:
        of_links, of_lasting = twin.back_to_links(
            of_currents, self._trace, self._lasting, self._senders, self.counts
        )
        found["links"] = of_links * self._signs * self._link_unit * LARGEST_LINK
        found["link_gain"] = (of_links * self._links).sum(axis=1)
        of_shift = -of_lasting * self._lasting * np.log(self._lasting + 1e-30) * np.log(2)
        found["decay"] = of_shift * (len(formats.DECAY_SHIFTS) - 1) * self._long * (1 - self._long)

    def _back_to_drives(self, of_currents: Singles, found: Parameters) -> Singles:
        of_fed, statistics = self._buffer("of_fed", *self.counts.shape[:2]), self._of_weighted
        of_retention, of_gain, of_bias = twin.back_to_drives(
            of_currents, self._trace, self._constants, self._retention, self._weighted, of_fed
        )
        of_slow = of_retention * (_SLOWEST_FRAMES - 1) * (1 - self._retention) ** 2
        found["slowness"] = of_slow * self._slow * (1 - self._slow)
        found["gain"] = (of_gain - statistics.mean * of_bias) * _CURRENT / statistics.spread
        found["bias"] = of_bias * _CURRENT
        statistics.back(of_fed, self._weighted, self._gain, of_gain, of_bias)
        return of_fed

    def _back_to_stream(self, of_weighted: Singles, of_stream: Singles) -> None:
        of_codes = self._buffer("of_codes", *self._codes.shape[:2])
        np.matmul(self._weights.T, flat(of_weighted), out=flat(of_codes))
        of_factor, of_offset = signals.back_through_clipping(of_codes, self._codes, self._values)
        factor = np.float32(_STREAM_CODES) / self._of_stream.spread
        self._of_stream.back(of_codes, self._values, factor, of_factor, of_offset)
        signals.back_to_words(of_codes, *self._taps, of_stream)
