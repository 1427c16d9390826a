from dataclasses import replace

import numba
import numpy as np
import pytest
from scipy.special import expit

from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.liquid import reference
from eigenliquid.model.stages.encoder import Encoder
from eigenliquid.model.stages.front_end import FrontEnd
from eigenliquid.model.stages.network import senders
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.training.budget import Shape
from eigenliquid.model.training.tuning import adam, layer, twin
from eigenliquid.model.training.tuning.descent import BATCH, Tuner
from eigenliquid.model.training.tuning.starts import drawn_start

FRAMES, WORDS, STEPS, OUTPUTS = 12, 3, 8, (3, 1)
CLIPS = Timing(steps_per_frame=STEPS, frames=0, max_frames=FRAMES, bins=2)
STREAM = Timing(steps_per_frame=STEPS, frames=6, max_frames=6, bins=2, hop=3, continuous=True)
ROWS = Timing(steps_per_frame=64)


def tuner_and_frames(layers, stream, timing, lattice=(4, 5), **changes):
    rng = np.random.default_rng(0)
    shape = BATCH, min(FRAMES, timing.max_frames * 2 if timing.max_frames > 1 else 1), WORDS
    frames = rng.normal(0, 200, shape).cumsum(axis=1).astype(np.int16)
    deeper = ((0, 2), (0, 1, 5), (0, 3))[: layers - 1]
    lags = (0, 1) if timing.max_frames > 1 else (0,)
    shape = Shape(
        lattice=lattice,
        words=WORDS,
        lags=lags,
        timing=timing,
        graded=True,
        stream=stream,
        deeper=deeper,
    )
    front_end = FrontEnd(encoder=Encoder(origin=np.zeros(WORDS), step=np.ones(WORDS)))
    start = drawn_start(front_end, shape, Samples.of_series([each.T for each in frames]), 4, rng)
    return Tuner(replace(start, **changes), OUTPUTS, 20, rng), frames


# On 3x3, a neuron hears some senders twice.
@pytest.mark.parametrize(
    ("layers", "stream", "timing", "lattice"),
    [
        (4, 5, STREAM, (4, 5)),
        (2, 4, CLIPS, (3, 3)),
        (1, 4, STREAM, (6, 7)),
        (1, 0, CLIPS, (4, 5)),
        (1, 0, ROWS, (4, 5)),
    ],
)
def test_a_batch_gets_the_golden_models_scores(layers, stream, timing, lattice):
    (tuner, frames), seen = tuner_and_frames(layers, stream, timing, lattice, dropout=0), []
    for _ in range(5):
        tuner.learn(frames, lambda scores: seen.append(scores) or scores - 1)
    assert seen[-1].std(axis=0).mean() > 0.02
    np.testing.assert_allclose(tuner.scores(frames), seen[-1], atol=1e-4)


def test_the_result_does_not_depend_on_the_threads(monkeypatch):
    def tuned(threads):
        monkeypatch.setattr(numba, "get_num_threads", lambda: threads)
        tuner, frames = tuner_and_frames(3, 5, STREAM)
        for _ in range(5):
            tuner.learn(frames, lambda scores: scores - 1)
        return tuner.scores(frames)

    np.testing.assert_array_equal(tuned(1), tuned(2))


class Pinned:
    """Shifts each smooth value to the chip's. Later runs are shifted by the same amounts."""

    def __init__(self):
        self.shifts, self.at = [], 0

    def __call__(self, smooth, chip):
        if self.at == len(self.shifts):
            self.shifts.append(chip - smooth)
        self.at += 1
        return smooth + self.shifts[self.at - 1]


def firing_count(current):
    excess = current - twin.ONSET
    count = (excess + np.sqrt(excess**2 + twin.SOFTNESS)) / 2
    count = count / (reference.D / 2 + twin.CURRENT_PER_RATE / STEPS)
    return count / np.sqrt(1 + (count / (twin.FASTEST_RATE * STEPS)) ** 2)


def standardising(signal, least):
    spread = np.sqrt(signal.var(axis=(1, 2)) + least)
    return signal.mean(axis=(1, 2))[:, None], spread[:, None]


def counts_by_the_equations(given, ran, codes, pin):
    weighted = np.tensordot(pin(7 * given["inputs"], np.rint(7 * given["inputs"])), codes, 1)
    mean, spread = standardising(weighted, layer._LEAST_VARIANCES[1])
    gain = layer._CURRENT * given["gain"][:, None] / spread
    bias = layer._CURRENT * given["bias"][:, None] - gain * mean
    retention = 1 - 1 / (1 + 7 * expit(given["slowness"][:, None]))
    decay = 3 + 3 * expit(given["decay"][:, None])
    lasting = np.exp(-STEPS / 2 ** pin(decay, np.rint(decay)))
    links = pin(7 * given["links"], np.rint(7 * given["links"])) * ran._signs
    links = links * layer._LINK_CURRENT / 7 / STEPS * np.exp(given["link_gain"][:, None])

    drive = synapse = count = np.zeros_like(weighted[:, 0])
    recovery, counts, resting = count, [], 16 * ran.layer.network.bias[:, None]
    for frame, chip in enumerate(ran._trace.swapaxes(1, 2).astype(float)):
        driven = (chip[twin.STEADY] - resting) * twin.CURRENT_UNIT
        fed = pin(gain * weighted[:, frame], (driven - retention * drive) / (1 - retention))
        drive = retention * drive + (1 - retention) * fed
        sent = pin(layer.LATTICE_DAMPING * count, count)[senders(*ran._start.lattice)]
        wanted = (chip[twin.SYNAPSE] * twin.CURRENT_UNIT - lasting * synapse) / (1 - lasting)
        synapse = lasting * synapse + (1 - lasting) * pin((links[..., None] * sent).sum(1), wanted)
        recovery = pin(recovery, chip[twin.RECOVERY] * twin.RECOVERY_UNIT + twin.RESTING_RECOVERY)
        current = drive + synapse + pin(bias, resting * twin.CURRENT_UNIT) - recovery
        count = pin(firing_count(current), ran.counts[:, frame])
        recovery = (1 - reference.A * reference.DT) ** STEPS * recovery + reference.D * count
        counts.append(count)
    return np.stack(counts, axis=1)


def scores_by_the_equations(groups, tuner, pin):
    pin.at, stream, head = 0, 0, groups[-1]
    for at, (given, ran) in enumerate(zip(groups, tuner._layers, strict=False)):
        codes, scaler = ran._codes, ran.layer.scaler
        if at:
            earlier = np.maximum(np.arange(FRAMES) - scaler.lag[:, None], 0)
            earlier = stream[scaler.channel[:, None], earlier] * (scaler.lag > 0)[:, None, None]
            values = stream[scaler.channel] - earlier
            mean, spread = standardising(values, layer._LEAST_VARIANCES[0])
            smooth = layer._STREAM_CODES * (values - mean[..., None]) / spread[..., None]
            codes = pin(smooth * (abs(codes + 0.5) < 127), codes)
        basis = pin(7 * given["basis"], np.rint(7 * given["basis"]))
        stream = stream + np.tensordot(basis, counts_by_the_equations(given, ran, codes, pin), 1)
    pooled = stream.reshape(len(stream), -1, STREAM.hop, BATCH).mean(axis=2).T
    pooled = pooled - pooled.mean(axis=(0, 1))
    states = np.concatenate([pooled[:, :-1], pooled[:, 1:]], axis=2)
    weights = 7 * head["weights"]
    if tuner._start.smoothed:  # the mean of two windows of one bin
        weights = np.tile(weights[len(stream) :], (2, 1)) / 2
    weights = pin(weights, np.rint(weights))
    return (
        states @ weights * tuner._readout._unit * np.exp(head["size"].repeat(OUTPUTS))
        + head["bias"]
    )


@pytest.mark.parametrize("smoothed", [False, True])
def test_the_written_gradient_matches_finite_differences_of_the_equations(smoothed, monkeypatch):
    tuner, frames = tuner_and_frames(3, 5, STREAM, dropout=0, smoothed=smoothed)
    found, pin = [], Pinned()
    rng = np.random.default_rng(1)
    slope = rng.normal(size=(BATCH, 3, sum(OUTPUTS)))
    monkeypatch.setattr(tuner._solver, "step", found.extend)
    tuner.learn(frames, lambda _: slope)
    groups = [{n: v.astype(float) for n, v in part.parameters.items()} for part in tuner._parts]
    np.testing.assert_allclose(
        scores_by_the_equations(groups, tuner, pin), tuner.scores(frames), atol=1e-4
    )

    for group, gradients in zip(groups, found, strict=True):
        for name, value in dict(group).items():
            nudge, losses = 1e-6 * np.sign(gradients[name]) * rng.uniform(-1, 3, value.shape), []
            for group[name] in (value + nudge, value - nudge, value):
                losses.append((scores_by_the_equations(groups, tuner, pin) * slope).sum())
            written = (gradients[name] * nudge).sum()
            assert written == pytest.approx((losses[0] - losses[1]) / 2, rel=2e-3, abs=0), name


def test_adam_finds_a_minimum_within_a_cycle_that_peaks_early():
    parameters, target, paces = {"x": np.zeros(3)}, np.array([1.0, -2.0, 0.1]), []
    solver = adam.Adam([parameters], 500, [0.025])
    for _ in range(500):
        paces.append(solver.pace)
        solver.step([{"x": 1e3 * (parameters["x"] - target)}])
    np.testing.assert_allclose(parameters["x"], target, atol=1e-2)
    assert np.argmax(paces) == 75
