"""`eigenliquid run`."""

import logging
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from eigenliquid.model.data.options import DataOptions
from eigenliquid.model.support.atomic import check_writable, write_files
from eigenliquid.model.support.errors import CheckFailed
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.scripts.board_options import board_option, chosen_board, clock_option, uart_option
from eigenliquid.scripts.capacity_options import lanes_option
from eigenliquid.scripts.data_options import data_options
from eigenliquid.scripts.output import folder_option, json_option, show
from eigenliquid.scripts.simulator_options import simulator_option
from eigenliquid.scripts.training_options import seed_option, training_options

_COMPILED = ("cxxrtl", "verilator")
_MOST_SAMPLES = 1000

_log = logging.getLogger(__name__)


@click.command("run")
@click.argument("data")
@board_option
@folder_option("The folder for the model, the ROM images and the bitstream.")
@data_options
@training_options()
@seed_option
@simulator_option
@click.option(
    "--samples",
    type=click.IntRange(min=1),
    help="How many samples to cosimulate. Default: up to 1,000, or a few in a slow simulator.",
)
@lanes_option
@clock_option
@uart_option
@json_option
def command(
    data: str,
    board: str,
    output: Path,
    reading: DataOptions,
    recipe: Recipe,
    seed: int,
    simulator: str | None,
    samples: int | None,
    lanes: int | None,
    clock_mhz: float | None,
    uart: str | None,
    as_json: bool,
) -> None:
    """Train on DATA, cosimulate, export the ROM images and build a bitstream.

    DATA is a file or one of iris, wdbc, wine and digits.
    """
    from eigenliquid import boards
    from eigenliquid.cosim import cosimulate
    from eigenliquid.cosim.simulators.catalogue import choose
    from eigenliquid.model.data.dataset import load_dataset
    from eigenliquid.model.model_file import save_model
    from eigenliquid.model.workflow import train

    target, simulator = chosen_board(board, uart), choose(simulator)
    target.uart_pins  # noqa: B018 - refuse a board without a UART before any work
    check_writable(output)
    dataset = load_dataset(data, reading)
    model, trained = train(dataset, recipe, seed)
    design = model.design
    raw = dataset.records.encoded(model.treatment, design)
    if samples is None and simulator in _COMPILED:
        samples = _MOST_SAMPLES
    check = partial(cosimulate, design, raw, simulator, samples=samples, board=target, seed=seed)

    # Nothing in the output folder is replaced until every step has passed.
    with tempfile.TemporaryDirectory(prefix="eigenliquid-") as scratch:
        try:
            checked = check(lanes)
            checked.check()
            built = boards.build(design, target, scratch, lanes, clock_mhz=clock_mhz)
            if built.capacity.lanes != checked.lanes:  # the build had to settle for fewer
                checked = check(built.capacity.lanes)
                checked.check()
        except CheckFailed:
            save_model(model, output / "unbuilt.npz")
            _log.warning(f"The model is kept in {output / 'unbuilt.npz'}.\n{trained.text()}")
            raise
        channels = model.treatment.channel_names()
        files = boards.export(design, output, lanes=checked.lanes, channel_names=channels)
        save_model(model, output / "model.npz")
        write_files(output, {path.name: path.read_bytes() for path in Path(scratch).iterdir()})
    built = replace(
        built, bitstream=output / built.bitstream.name, timing_log=output / built.timing_log.name
    )

    summary = f"{trained.text()}\nModel:    {output / 'model.npz'}"
    rom = f"ROM image      {files[0]}, and {len(files) - 1} more files beside it"
    show(
        {
            "train": trained.fields(),
            "cosim": checked.fields(),
            "build": built.fields(),
            "model": str(output / "model.npz"),
            "files": [str(path) for path in files],
        },
        "\n\n".join([summary, checked.text(), f"{rom}\n{built.text()}"]),
        as_json,
    )
