"""Shared bases of equal size on the liquids of trained models, at 4 and 3 bits.

    python benchmarks/shared_bases.py keywords/train keywords/test MODEL...

`signal_accuracy.py --layers 1 --keep` leaves such models. Each basis is rounded, and the readout
fitted again.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd

from eigenliquid.model import load_model
from eigenliquid.model.data.options import DataOptions
from eigenliquid.model.data.splitting.dataset import load_dataset
from eigenliquid.model.kernel import golden
from eigenliquid.model.liquid.reservoir import Reservoir
from eigenliquid.model.readout.eigenmap import laplacian_eigenmap
from eigenliquid.model.training import shared_basis
from eigenliquid.model.training.planning import plan_for
from eigenliquid.model.training.readouts import fit_readouts, fit_unreduced
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.model.training.rounding import to_design
from eigenliquid.model.training.states import States
from eigenliquid.model.training.targets import targets_of


def bases(states, roles, size):
    neurons = roles.shape[1]
    counts = (states.rates - states.rates.mean(axis=0)).reshape(-1, neurons)
    scatter = counts.T @ counts
    worth = np.linalg.norm(roles, axis=0) * counts.std(axis=0)
    return {
        "Laplacian of roles": shared_basis.laplacian_of_roles(roles, size, 35),
        "Laplacian of counts": laplacian_eigenmap(scatter, 35, "correlation").basis[:, :size],
        "PCA of roles": np.linalg.eigh(roles.T @ roles).eigenvectors[:, -size:],
        "PCA of counts": np.linalg.eigh(scatter).eigenvectors[:, -size:],
        "random": np.random.default_rng(0).normal(size=(neurons, size)),
        # These need no basis, so the same bits buy a readout for a third of the neurons.
        "best neurons": np.eye(neurons)[:, np.argsort(-worth)[: neurons // 3]],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("models", nargs="+")
    arguments = parser.parse_args()
    split = load_dataset(arguments.train, DataOptions(test=arguments.test)).split(0)
    targets, truth = targets_of(split.train.labels, "auto"), split.test.labels.iloc[:, 0]
    rows = []
    for path in arguments.models:
        design = load_model(path).design
        reservoir = Reservoir.of(design)
        train, test = (
            reservoir.frames(p.samples.encoded(design)) for p in (split.train, split.test)
        )
        states = States(reservoir, train, targets, unseen=np.zeros(len(train), bool))
        totals, usual = reservoir.totals(test), plan_for(split.train.samples, targets, Recipe())
        whole = fit_unreduced(states, usual)
        roles = shared_basis.roles_of(whole, design.network.neurons)
        fits = {"none": (whole, replace(usual, layout="folded"))}
        for name, basis in bases(states, roles, design.basis_rows).items():
            recipe = replace(usual, layout="shared", dimension=basis.shape[1])
            fits[name] = (
                fit_readouts(states, basis, recipe),
                recipe,
            )
        for name, (readouts, recipe) in fits.items():
            for bits in (4, 3):
                rounded = to_design(states, readouts, replace(recipe, bits=bits))
                winners = golden.read_out(rounded, totals, test.lengths).classes[:, 0]
                rows.append((name, bits, 100 * np.mean(winners == truth)))
    table = pd.DataFrame(rows, columns=["basis", "bits", "accuracy"])
    print(table.groupby(["bits", "basis"], sort=False).accuracy.agg(["mean", "std"]).round(2))


if __name__ == "__main__":
    main()
