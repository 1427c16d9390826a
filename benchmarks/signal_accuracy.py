"""Accuracy on real signals with default settings, and what the lattice's links are worth.

    python benchmarks/signal_accuracy.py DATA [--sets keywords ucr] [--seeds 0 1 2] [--keep DIR]

DATA holds keywords/ and bearings/ (each with train/ and test/), activity/ (train.npz, test.npz)
and ucr/ (NAME_TRAIN.tsv, NAME_TEST.tsv). docs/results.md says where they come from.
"""

import argparse
import resource
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from eigenliquid.model import save_model
from eigenliquid.model.data.options import DataOptions
from eigenliquid.model.data.splitting.dataset import load_dataset
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.model.workflows.workflow import train

SETS = ("keywords", "bearings", "activity", "ucr")


def jobs(root: Path, name: str) -> Iterator[tuple[str, Path, DataOptions]]:
    folder = root / name
    if name == "ucr":
        for path in sorted(folder.glob("*_TRAIN.tsv")):
            test = str(path.with_name(path.name.replace("_TRAIN", "_TEST")))
            yield path.stem[:-6], path, DataOptions(labels=("1",), series=True, test=test)
    elif name == "activity":
        yield name, folder / "train.npz", DataOptions(test=str(folder / "test.npz"))
    else:
        window = 1024 if name == "bearings" else None
        yield name, folder / "train", DataOptions(window=window, test=str(folder / "test"))


def measure(arguments: argparse.Namespace) -> Iterator[dict[str, Any]]:
    recipe = Recipe(bits=arguments.bits, layers=arguments.layers, epochs=arguments.epochs)
    for group in arguments.sets:
        for name, path, options in jobs(arguments.data, group):
            if arguments.only and name not in arguments.only:
                continue
            dataset = load_dataset(path, options)
            for seed in arguments.seeds:
                for links in map(bool, arguments.links):
                    start = time.process_time()
                    model, report = train(dataset, replace(recipe, links=links), seed)
                    if arguments.keep:
                        save_model(model, arguments.keep / f"{name}-{seed}-{int(links)}.npz")
                    whole = report.reduction
                    yield {
                        "group": group,
                        "name": name,
                        "seed": seed,
                        "links": links,
                        "accuracy": round(100 * report.tasks[0].fields()["accuracy"], 2),
                        "unreduced": whole
                        and round(100 * whole.unreduced_tasks[0].fields()["accuracy"], 2),
                        "rom_bits": report.rom_bits,
                        "liquid": report.text().splitlines()[1].split(maxsplit=1)[1],
                        "cpu_s": round(time.process_time() - start),
                        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10,
                    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--links", nargs="+", type=int, choices=(1, 0), default=[1, 0])
    parser.add_argument("--bits", type=int, default=4)
    parser.add_argument("--layers", type=int)
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--only", nargs="+", help="Names of UCR sets.")
    parser.add_argument("--keep", type=Path, help="A folder for the models.")
    rows = []
    for row in measure(parser.parse_args()):
        print(*row.values(), sep="\t", flush=True)
        rows.append(row)
    by_seed = pd.DataFrame(rows).groupby(["group", "links", "seed"]).accuracy.mean()
    print(by_seed.groupby(["group", "links"]).agg(["mean", "std", "min", "max"]).round(2))


if __name__ == "__main__":
    main()
