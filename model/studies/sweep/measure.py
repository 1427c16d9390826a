"""A sweep's main job: one liquid, simulated once for every basis, rounding and width."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Floats
from eigenliquid.model.contract.samples import Decisions
from eigenliquid.model.data.splitting.dataset import Split
from eigenliquid.model.kernel import golden
from eigenliquid.model.readout.linear import Readout
from eigenliquid.model.studies.noise import accuracy_under_noise
from eigenliquid.model.studies.sweep.controls import measure_controls
from eigenliquid.model.studies.sweep.outcomes import outcome_of
from eigenliquid.model.studies.trial import FLOAT, Trial, share_right
from eigenliquid.model.training.plan import Plan
from eigenliquid.model.training.readouts import fit_readouts, fit_unreduced
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.model.training.shared_basis import roles_of, shared_dimension
from eigenliquid.model.training.states import States
from eigenliquid.model.workflows.workflow import train_split

LAPLACIAN, UNREDUCED, PCA = "Laplacian", "no reduction", "PCA"
ROUNDINGS = {"error-feedback": "error-feedback", "paper": "plain"}  # by the recipe's quantiser

_NOISE_SAMPLES = 2000
_RASTER_CLASSES = 3
_RASTER_STEPS = 1024


@dataclass(frozen=True, eq=False, kw_only=True)
class Measured:
    """What one seed gave."""

    seed: int
    outcome: pd.DataFrame  # of the recipe itself, as `outcome_of` gives it
    widths: pd.DataFrame  # task, basis, rounding, bits, accuracy, rom_bits, dimension
    controls: pd.DataFrame  # task, control, accuracy
    noise: pd.DataFrame  # task, basis, noise, phi, accuracy
    confusion: pd.DataFrame  # task, actual, predicted, count
    raster: pd.DataFrame  # class, layer, neuron, step
    steps: int  # per frame
    lattice: tuple[int, int]


def measure_widths(split: Split, recipe: Recipe, seed: int, widths: Sequence[int]) -> Measured:
    """Every basis, rounding and width. The confusion matrix is that of `recipe` itself."""
    trained = train_split(split, recipe, seed)
    trial = Trial.after(trained, split)
    plan, tasks = trial.plan, list(split.train.labels)
    axes = principal_axes(trial.states, plan, trained.readouts[0].basis.shape[1])
    fits = {
        LAPLACIAN: trained.readouts,
        UNREDUCED: fit_unreduced(trial.states, plan),
        PCA: fit_readouts(trial.states, axes, plan),
    }
    rows = (
        row | {"basis": name, "dimension": readouts[0].basis.shape[1]}
        for name, readouts in fits.items()
        for row in _by_width(trial, readouts, widths, tasks, folded=name == UNREDUCED)
    )
    noise = (
        table.assign(task=task, basis=name)
        for name in (LAPLACIAN, UNREDUCED)
        for task, table in _under_noise(trial, fits[name], tasks, seed)
    )
    decisions = golden.read_out(trained.design, trial.totals, trial.test.lengths)
    return Measured(
        seed=seed,
        outcome=outcome_of(trained.design, split, seed),
        widths=pd.DataFrame(rows).assign(seed=seed),
        controls=pd.DataFrame(measure_controls(split, seed)).assign(seed=seed),
        noise=pd.concat(noise).assign(seed=seed),
        confusion=pd.concat(_confusions(split, decisions)),
        raster=pd.concat(_rasters(split, trial)),
        steps=trial.states.reservoir.timing.steps_per_frame,
        lattice=(trial.states.reservoir.liquid.rows, trial.states.reservoir.liquid.columns),
    )


def principal_axes(states: States, plan: Plan, columns: int) -> Floats:
    """Of what the Laplacian basis is made from, and in its layout, so that the ROMs are equal.

    That is the readout's weights for a shared basis, and time-resolved states for the paper's.
    """
    if shared := shared_dimension(states, plan):
        roles = roles_of(fit_unreduced(states, plan), states.reservoir.liquid.neurons)
        return _leading(roles.T @ roles, shared)
    paper = plan.readout == "least-squares"
    return _leading(states.moments.gram if paper else np.cov(states.rates.T), columns)


def _leading(scatter: Floats, count: int) -> Floats:
    return np.linalg.eigh(scatter).eigenvectors[:, ::-1][:, :count]


def _by_width(
    trial: Trial, readouts: list[Readout], widths: Sequence[int], tasks: list[str], *, folded: bool
) -> Iterator[dict[str, Any]]:
    plan = replace(trial.plan, layout="folded") if folded else trial.plan
    unrounded = trial.unrounded(readouts)
    for (quantiser, rounding), bits in itertools.product(ROUNDINGS.items(), (*widths, FLOAT)):
        accuracies, rom_bits = unrounded, np.nan
        if isinstance(bits, int):
            rounded = replace(plan, quantiser=quantiser, bits=bits)
            design, decisions = trial.on_chip(readouts, rounded)
            accuracies, rom_bits = share_right(decisions.classes, trial.answers), design.rom_bits
        for task, accuracy in zip(tasks, accuracies, strict=True):
            keys = {"task": task, "rounding": rounding, "bits": bits}
            yield keys | {"accuracy": accuracy, "rom_bits": rom_bits}


def _under_noise(
    trial: Trial, readouts: list[Readout], tasks: list[str], seed: int
) -> Iterator[tuple[str, pd.DataFrame]]:
    for task, readout, answers in zip(tasks, readouts, trial.answers.T, strict=True):
        labelled = np.flatnonzero(~np.isnan(answers))
        some = labelled[:: len(labelled) // _NOISE_SAMPLES + 1]
        if len(some):
            yield task, accuracy_under_noise(readout, trial.rates[some], answers[some], seed)


def _confusions(split: Split, decisions: Decisions) -> Iterator[pd.DataFrame]:
    """By name, as seeds may number the classes differently. A rejected sample has no name."""
    for task, (label, answers) in enumerate(split.test.labels.items()):
        names = dict(enumerate(split.test.classes[task])) | {formats.REJECTED: None}
        pairs = pd.DataFrame({"actual": answers, "predicted": decisions.classes[:, task]}).dropna()
        counts = pairs.value_counts().sort_index().reset_index()
        named = {side: [names[int(number)] for number in counts[side]] for side in pairs}
        yield counts.assign(task=label, **named)


def _rasters(split: Split, trial: Trial) -> Iterator[pd.DataFrame]:
    """The spikes of the first training sample of a few classes of the first task."""
    reservoir, labels = trial.states.reservoir, split.train.labels.iloc[:, 0].to_numpy()
    per_frame = min(reservoir.timing.steps_per_frame, _RASTER_STEPS)
    timing = replace(reservoir.timing, steps_per_frame=per_frame, bins=1, looks=1)
    classes = split.train.classes[0][: min(_RASTER_CLASSES, int(np.nanmax(labels)) + 1)]
    for number, name in enumerate(classes):
        sample = trial.states.raw.take([np.argmax(labels == number)])
        start = replace(sample, lengths=sample.lengths.clip(max=_RASTER_STEPS // per_frame))
        step, neuron = np.nonzero(replace(reservoir, timing=timing).raster(start)[0])
        layer = np.where(neuron < reservoir.liquid.neurons, "lattice", "input")
        yield pd.DataFrame({"class": name, "layer": layer, "neuron": neuron, "step": step})
