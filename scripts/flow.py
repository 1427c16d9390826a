"""The whole flow as library calls: train, cosimulate, build and export."""

import logging
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from eigenliquid import boards
from eigenliquid.boards.building.bitstream import build_plan, output_names
from eigenliquid.boards.building.wiring_picture import picture_name
from eigenliquid.boards.plan.base import Plan
from eigenliquid.boards.plan.standalone import Standalone
from eigenliquid.boards.tools.toolchain import compiling_tools
from eigenliquid.cosim.cosimulation import cosimulate, encoded
from eigenliquid.cosim.report import CosimReport
from eigenliquid.cosim.sample_counts import affordable, default_samples
from eigenliquid.cosim.sensors.report import SensorCosimReport
from eigenliquid.cosim.simulators.catalogue import UNDER_COCOTB, choose, lacking
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.support.atomic import (
    MODEL,
    check_output_file,
    check_output_folder,
    write_outputs,
)
from eigenliquid.model.support.errors import CheckFailed, InputError
from eigenliquid.model.support.reports import Reported

if TYPE_CHECKING:
    from eigenliquid.model import Model
    from eigenliquid.model.data.options import DataOptions
    from eigenliquid.model.training.recipe import Recipe
    from eigenliquid.model.workflows.workflow import TrainReport

_log = logging.getLogger(__name__)

AnyCosimReport = CosimReport | SensorCosimReport

_FAST_ENOUGH_FOR_A_SENSOR = ("native", "verilator")
_MODEL, _UNBUILT = "model.npz", "unbuilt.npz"
_ROM_FILES = ("eigenliquid_*.memh", "eigenliquid_manifest.json")
_MOST_SAMPLES = 1000
_COCOTB_SAMPLES = 3
_SHORT_FOR_ICARUS = 10  # samples in its budget; it then ends before Verilator has compiled
_HOW_TO_GET_COCOTB = (
    "Nothing was checked under cocotb, which needs {need}. Get Icarus with "
    "`sudo apt install iverilog` or `brew install icarus-verilog`."
)
_TOO_LONG_FOR_ICARUS = "Nothing was checked under cocotb: samples this long need {need}."


class Checks(NamedTuple):
    """How a model is cosimulated before it is built."""

    simulator: str | None
    samples: int | None
    seed: int


@dataclass(frozen=True, kw_only=True)
class RunReport(Reported):
    """Each step's report. `cocotb` is None if no suitable simulator for it is installed."""

    train: "TrainReport | None" = None
    cosim: AnyCosimReport
    cocotb: AnyCosimReport | None
    build: boards.BuildReport
    model: Path
    files: list[Path]

    def text(self) -> str:
        """The report for a person."""
        trained = f"{self.train.text()}\n" if self.train else ""
        checks = [self.cosim.text()]
        if self.cocotb is None and lacking("icarus"):
            checks.append(_HOW_TO_GET_COCOTB.format(need=lacking("icarus")))
        elif self.cocotb is None:
            checks.append(_TOO_LONG_FOR_ICARUS.format(need=lacking("verilator")))
        elif self.cocotb is not self.cosim:
            checks.append(self.cocotb.text().splitlines()[0])
        rom = f"ROM image      {self.files[0]}, and {len(self.files) - 1} more files beside it"
        return "\n\n".join(
            [f"{trained}Model:    {self.model}", "\n".join(checks), f"{rom}\n{self.build.text()}"]
        )


def run(
    data: str | Path,
    board: str | boards.Board,
    folder: str | Path = "out",
    *,
    reading: "DataOptions | None" = None,
    recipe: "Recipe | None" = None,
    seed: int = 0,
    simulator: str | None = None,
    samples: int | None = None,
    lanes: int | None = None,
    clock_mhz: float | None = None,
    baud: int | None = None,
    pins: Mapping[str, str] | None = None,
    internal_clock: bool = False,
    latency_us: float | None = None,
) -> RunReport:
    """Train on a file, a folder or a built-in set, then `deploy` the model: `eigenliquid run`."""
    from eigenliquid.model.data.options import DataOptions  # these are slow to import
    from eigenliquid.model.training.recipe import Recipe

    recipe = recipe or Recipe()
    target = boards.Target(
        boards.find_board(board),
        lanes,
        clock_mhz=clock_mhz,
        baud=baud,
        sensor=recipe.sensor,
        pins=pins or {},
        internal_clock=internal_clock,
        deadline_us=latency_us,
    )
    checks = Checks(simulator, samples, seed)
    return run_for(target, data, Path(folder), reading or DataOptions(), recipe, checks)


def run_for(
    target: boards.Target,
    data: str | Path,
    folder: Path,
    reading: "DataOptions",
    recipe: "Recipe",
    checks: Checks,
) -> RunReport:
    """`run`. All that can be refused is refused before any file is read."""
    from eigenliquid.model.data.read.sources import is_data
    from eigenliquid.model.data.splitting.dataset import load_dataset
    from eigenliquid.model.training.budget import SIDES
    from eigenliquid.model.workflows.workflow import train

    if target.lanes is not None:
        columns = recipe.lattice[1] if recipe.lattice else SIDES[0]
        check_range(f"The number of lanes for rows of {columns} neurons", target.lanes, 1, columns)
    _check_request(target, folder, checks)
    for source in filter(None, (data, reading.test, reading.unlabelled, *recipe.ambient)):
        if any(is_data(folder / name, source) for name in (_MODEL, *output_names(target.board))):
            raise InputError(f"The outputs in {folder} would be among the data. Choose another -o.")
    # The estimate leaves cells to spare, so a model that fails it is still worth a build.
    recipe = replace(recipe, board=replace(target, required=target.deadline_us is not None))
    reading = replace(
        reading,
        sensor=recipe.sensor or reading.sensor,
        log_mel=not recipe.banks_sound,
        listens=recipe.listens,
    )
    dataset = load_dataset(data, reading)
    with compiling_tools(target.board.chip.tools):
        model, trained = train(dataset, recipe, checks.seed)
        try:
            raw = dataset.records.encoded(model.schema, model.design)
            report = _deploy(model, raw, target, folder, checks)
        except (CheckFailed, InputError):
            _log.warning(trained.text())
            raise
    trained.plot_beside(folder / _MODEL)
    return replace(report, train=trained)


def deploy(
    trained: Any,
    data: Any,
    board: str | boards.Board,
    folder: str | Path = "out",
    *,
    seed: int = 0,
    simulator: str | None = None,
    samples: int | None = None,
    lanes: int | None = None,
    clock_mhz: float | None = None,
    baud: int | None = None,
    sensor: str | None = None,
    pins: Mapping[str, str] | None = None,
    internal_clock: bool = False,
) -> RunReport:
    """Cosimulate a fitted estimator, a `Model` or a `Design` on `data`, then build and export it.

    Nothing in `folder` is replaced until every step has passed. If one fails or is interrupted,
    the model is kept there as unbuilt.npz. With a `sensor`, the bitstream needs no computer.
    """
    from eigenliquid.model.estimators.model_file import as_model

    model, checks = as_model(trained), Checks(simulator, samples, seed)
    target = boards.Target(
        boards.find_board(board),
        lanes,
        clock_mhz=clock_mhz,
        baud=baud,
        sensor=sensor,
        pins=pins or {},
        internal_clock=internal_clock,
    )
    _check_request(target, Path(folder), checks)
    return _deploy(model, encoded(model.design, data), target, Path(folder), checks)


def _check_request(target: boards.Target, folder: Path, checks: Checks) -> None:
    choose(checks.simulator)
    target.check()
    for name in (_MODEL, _UNBUILT):
        check_output_file(folder / name, MODEL)
    names = output_names(target.board, target.sensor is not None)
    check_output_folder(folder, [*names, *_ROM_FILES])


def _deploy(
    model: "Model", raw: Samples, target: boards.Target, folder: Path, checks: Checks
) -> RunReport:
    from eigenliquid.model.estimators.model_file import save_model

    with tempfile.TemporaryDirectory(prefix="eigenliquid-") as scratch:
        try:
            plan = target.plan(model)
            checked, cocotb = _cosimulate(plan, raw, checks)
            built = build_plan(plan, Path(scratch))
            _check_deadline(built.plan, target.deadline_us)
            if built.plan.used != plan.used:  # it had to settle for fewer lanes, or no link
                checked, cocotb = _cosimulate(built.plan, raw, checks)
        except BaseException:  # Ctrl-C too, since training may have taken long
            save_model(model, folder / _UNBUILT)
            _log.warning("The model is kept in %s.", folder / _UNBUILT)
            raise
        files = boards.export(model, folder, lanes=built.capacity.lanes)
        save_model(model, folder / _MODEL)
        names = output_names(plan.board, isinstance(plan, Standalone))
        outputs = {name: Path(scratch, name).read_bytes() for name in names}
        write_outputs(folder, outputs, stale=[picture_name(plan.board)])
    built = replace(
        built, bitstream=folder / built.bitstream.name, timing_log=folder / built.timing_log.name
    )
    return RunReport(cosim=checked, cocotb=cocotb, build=built, model=folder / _MODEL, files=files)


def _check_deadline(built: Plan, deadline_us: float | None) -> None:
    latency_us = built.estimate().latency_us
    if deadline_us is not None and latency_us > deadline_us:
        raise CheckFailed(
            f"The build needed a lower clock or fewer lanes, so it takes {latency_us:,.1f} "
            f"microseconds, not {deadline_us:g}. To train for that build, run again with "
            f"--clock {built.clock.mhz:g} --lanes {built.capacity.lanes}."
        )


def _cosimulate(
    plan: Plan, raw: Samples, checks: Checks
) -> tuple[AnyCosimReport, AnyCosimReport | None]:
    """The main check, and the one under cocotb. A mismatch in either raises `CheckFailed`."""
    from eigenliquid.cosim.sensors.cosimulation import cosimulate_sensor

    design, capacity, seed = plan.design, plan.capacity, checks.seed
    simulator = choose(checks.simulator)
    report: AnyCosimReport
    if isinstance(plan, Standalone) and simulator in _FAST_ENOUGH_FOR_A_SENSOR:
        report = cosimulate_sensor(plan, raw, simulator, samples=checks.samples, seed=seed)
    else:
        if isinstance(plan, Standalone):
            _log.warning("Only the core is simulated. From the sensor's pins needs a C++ compiler.")
        usual = min(default_samples(design, capacity, raw, simulator), _MOST_SAMPLES)
        report = cosimulate(
            design,
            raw,
            simulator,
            capacity.lanes,
            samples=checks.samples or usual,
            board=plan.board,
            seed=seed,
        )
    report.check()
    if simulator in UNDER_COCOTB:
        return report, report
    return report, _check_under_cocotb(design, capacity, raw, seed)


def _check_under_cocotb(
    design: Design, capacity: Capacity, raw: Samples, seed: int
) -> CosimReport | None:
    """Icarus starts at once and Verilator runs faster, so the length of a sample chooses."""
    in_icarus = affordable(design, capacity, raw, "icarus")
    names = ["icarus"] * (in_icarus >= _SHORT_FOR_ICARUS) + ["verilator"]
    names += ["icarus"] * (in_icarus > 0)  # a second of sound would take it half an hour
    name = next((name for name in names if not lacking(name)), None)
    if name is None:
        return None
    count = min(default_samples(design, capacity, raw, name), _COCOTB_SAMPLES)
    report = cosimulate(design, raw, name, capacity.lanes, samples=count, seed=seed)
    report.check()
    return report
