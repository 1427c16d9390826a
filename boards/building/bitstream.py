"""From a plan to a bitstream that fits and meets timing, or to a failure that says why."""

import logging
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from eigenliquid.boards.building.build_report import BuildReport
from eigenliquid.boards.building.flow import LOGS, DoesNotFit, Flow, MissesTiming, placer_seeds
from eigenliquid.boards.building.netlist import ones_in_block_ram
from eigenliquid.boards.building.wiring_picture import picture_name, standalone_picture
from eigenliquid.boards.plan.base import Plan
from eigenliquid.boards.plan.board import Board
from eigenliquid.boards.plan.catalogue import find_board
from eigenliquid.boards.plan.lanes import choose_lanes
from eigenliquid.boards.plan.standalone import Standalone
from eigenliquid.boards.plan.target import Target
from eigenliquid.boards.tools.processes import OutOfTime
from eigenliquid.boards.trained import Trained
from eigenliquid.model.contract.flash_slots import ERASED, MARK_BYTES
from eigenliquid.model.support.atomic import check_output_folder, write_outputs
from eigenliquid.model.support.errors import CheckFailed, InputError
from eigenliquid.model.support.progress import progress

_log = logging.getLogger(__name__)

_HOPELESS = 1.3  # an estimate this far beyond the chip is refused without synthesis


def build(
    design: Trained,
    board: str | Board,
    folder: str | Path,
    lanes: int | None = None,
    *,
    clock_mhz: float | None = None,
    seed: int | None = None,
    baud: int | None = None,
    sensor: str | None = None,
    pins: Mapping[str, str] | None = None,
    internal_clock: bool = False,
    **spare: int,
) -> BuildReport:
    """Write a bitstream and the tools' logs into `folder`. `spare` names fields of `Capacity`.

    `design` may also be a `Model` or a fitted estimator. What is left as None is chosen, and
    revised by a fixed rule if the build fails: another placer seed, then a lower clock; or fewer
    lanes. What is given is kept, and a failure raises `CheckFailed` with `folder` untouched.

    With a `sensor`, the bitstream needs no computer, and `pins` moves pins by their names.
    """
    target = Target(
        find_board(board),
        lanes,
        clock_mhz=clock_mhz,
        baud=baud,
        sensor=sensor,
        pins=pins or {},
        internal_clock=internal_clock,
        spare=spare,
    )
    target.check()
    return build_plan(target.plan(design), Path(folder), seed)


def build_plan(plan: Plan, folder: Path, seed: int | None = None) -> BuildReport:
    """`build`, for choices that are made. The report has the plan that it ended with."""
    seeds = placer_seeds(seed)
    check_output_folder(folder, output_names(plan.board, isinstance(plan, Standalone)))
    with tempfile.TemporaryDirectory(prefix="eigenliquid-") as scratch:
        while True:
            try:
                return _attempt(plan, seeds, Path(scratch), folder)
            except (DoesNotFit, OutOfTime) as failure:
                is_late = isinstance(failure, OutOfTime)
                if (smaller := plan.smaller() if is_late else _smaller(plan)) is None:
                    raise failure if is_late else DoesNotFit(_fit_advice(plan, failure)) from None
                plan, change = smaller
                cause = "reached the time limit" if is_late else f"needs {failure}"
                _log.info("That %s. Trying %s.", cause, change)
            except MissesTiming as miss:
                slower = plan.slower(miss.fmax_mhz)
                if plan.keeps_clock or slower is None:
                    raise CheckFailed(_timing_advice(miss, slower, Path(scratch))) from None
                plan = slower
                _log.info("Fmax is %.1f MHz. Trying a %g MHz clock.", miss.fmax_mhz, plan.clock.mhz)


def _smaller(plan: Plan) -> tuple[Plan, str] | None:
    """Keeping models is the first thing to go, where it is not how the weights get in."""
    if plan.slots_at is not None and not plan.copies_weights:
        return replace(plan, wants_slots=False), "without `load --keep`"
    return plan.smaller()


def output_names(board: Board, has_sensor: bool = False) -> list[str]:
    """The bitstream's, then the logs', and then any picture's."""
    logs = [f"{board.name}-{ending}" for ending in LOGS]
    return [board.name + board.chip.suffix, *logs, *[picture_name(board)] * has_sensor]


def _attempt(plan: Plan, seeds: tuple[int, ...], scratch: Path, folder: Path) -> BuildReport:
    board, capacity, available = plan.board, plan.capacity, plan.board.chip.resources
    if any(need > _HOPELESS * have for need, have in zip(plan.used, available, strict=True)):
        raise DoesNotFit("about " + " and ".join(plan.used.beyond(available)))

    _log.info(
        "Building for the %s: lanes %d, clock %g MHz.", board.title, capacity.lanes, plan.clock.mhz
    )
    with progress(None, "Synthesis", total=3) as bar:
        top: Any = plan.component()
        flow = synthesised(plan, scratch, top)
        # Not left to nextpnr, which would use all of a die that is sold as a smaller chip.
        if excess := flow.count().beyond(available):
            raise DoesNotFit(" and ".join(excess))
        bar.set_description_str("Place and route", refresh=False)
        bar.update()
        routed = flow.meet_timing(seeds)
        bar.update()
        bitstream = flow.pack()

    data = copied = getattr(top, "flash_image", b"")
    if plan.slots_at is not None:  # of the second slot, only an earlier mark need be erased
        data, copied = data[: len(data) // 2 + MARK_BYTES], data[MARK_BYTES:].rstrip(ERASED)
    if data:
        bitstream = board.chip.with_flash_data(bitstream, data)
    contents = bitstream, *((scratch / log).read_bytes() for log in LOGS.values())
    files: dict[str, str | bytes] = dict(zip(output_names(board), contents, strict=True))
    if isinstance(plan, Standalone):
        files[picture_name(board)] = standalone_picture(plan)
    paths = write_outputs(folder, files, stale=[picture_name(board)])
    return BuildReport(
        plan=plan,
        bitstream=paths[0],
        timing_log=folder / f"{board.name}-nextpnr.log",
        fmax_mhz=routed.fmax_mhz,
        seed=routed.seed,
        used=routed.used,
        flash_bytes=len(copied),
    )


def synthesised(plan: Plan, scratch: Path, top: Any = None) -> Flow:
    """A plan's netlist, checked and ready to be counted or placed."""
    pins, board, placement = plan.pins, plan.board, plan.placement
    top = top or plan.component()
    if getattr(top, "flash_image", b""):
        for name, pin in pins.items():
            if pin in board.flash_pins.values():
                raise InputError(f"This design reads the flash through pin {pin}. Move {name!r}.")
        pins = pins | board.flash_pins
    flow = Flow(top, pins, board, plan.clock, scratch)
    ones = ones_in_block_ram(plan.design, plan.capacity, placement)
    flow.synthesise(ones, plan.used.multipliers, len(placement.rams))
    return flow


def _timing_advice(miss: MissesTiming, slower: Plan | None, scratch: Path) -> str:
    # The output folder must stay as it was, so the evidence goes elsewhere.
    kept = shutil.copy(scratch / LOGS["nextpnr.log"], f"{scratch}-nextpnr.log")
    remedy = f"--clock {slower.clock.mhz:g}" if slower else "a faster board"
    return f"{miss} Try {remedy}, another --seed or fewer --lanes. The critical path is in {kept}."


def _fit_advice(plan: Plan, excess: CheckFailed) -> str:
    if plan.capacity.lanes > 1:
        fewer = min(plan.capacity.lanes - 1, choose_lanes(plan.design, plan.board, **plan.spare))
        remedy = f"Try --lanes {fewer}"
    elif plan.spare:
        remedy = "Ask for less spare capacity"
    else:
        remedy = "Train with a smaller --lattice, fewer --bits or fewer features"
    return (
        f"The design does not fit the {plan.board.title}: it needs {excess}. {remedy}, "
        "or see which boards it fits with `eigenliquid estimate`."
    )
