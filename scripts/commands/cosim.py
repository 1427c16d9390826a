"""`eigenliquid cosim`."""

from pathlib import Path

import click

from eigenliquid.model.data.options import Dialect
from eigenliquid.scripts.capacity_options import lanes_option, spare_options
from eigenliquid.scripts.data_options import dialect_options
from eigenliquid.scripts.output import OUTPUT_FILE, json_option, show
from eigenliquid.scripts.simulator_options import simulator_option


@click.command("cosim")
@click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path))
@click.argument("data")
@simulator_option
@click.option(
    "--samples",
    type=click.IntRange(min=1),
    help="How many samples to run. Default: all, or as many as take about a minute.",
)
@click.option("--board", help="Simulate the core that a build for this board would hold.")
@lanes_option
@click.option("--netlist", is_flag=True, help="Simulate the synthesised iCE40 cells, not the RTL.")
@click.option(
    "--waveform",
    type=OUTPUT_FILE,
    help="On a mismatch, leave a VCD file of it here.",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Seed of the random stalls.")
@dialect_options
@spare_options
@json_option
def command(
    model_path: Path,
    data: str,
    simulator: str | None,
    samples: int | None,
    board: str | None,
    lanes: int | None,
    netlist: bool,
    waveform: Path | None,
    seed: int,
    dialect: Dialect,
    spare: dict[str, int],
    as_json: bool,
) -> None:
    """Check a model's gateware against the golden model.

    Every neuron's state at every step, and every score, class and margin, must be equal for the
    samples of DATA, with random stalls on both streams.
    """
    from eigenliquid.cosim import cosimulate
    from eigenliquid.model.model_file import load_model

    model = load_model(model_path)
    report = cosimulate(
        model.design,
        model.read(data, dialect),
        simulator,
        lanes,
        samples=samples,
        board=board,
        netlist=netlist,
        waveform=waveform,
        seed=seed,
        **spare,
    )
    show(report.fields(), report.text(), as_json)
    report.check()
