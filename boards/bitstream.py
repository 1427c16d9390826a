"""From a design to a bitstream that fits and meets timing, or to a failure that says why."""

import logging
import math
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from eigenliquid.boards.build_report import BuildReport
from eigenliquid.boards.catalogue import Board, find_board
from eigenliquid.boards.chips import UNTIMED_LIMIT_MHZ
from eigenliquid.boards.costs import estimate_resources
from eigenliquid.boards.fit import choose_lanes, useful_lanes
from eigenliquid.boards.flow import LOGS, DoesNotFit, Flow, Placement
from eigenliquid.boards.netlist import ones_in_block_ram
from eigenliquid.boards.pll import Pll, choose_pll
from eigenliquid.hw.tops.hosted import BoardTop
from eigenliquid.model.contract.capacity import Capacity
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.limits import check_range
from eigenliquid.model.support.atomic import check_writable, write_files
from eigenliquid.model.support.errors import CheckFailed, InputError
from eigenliquid.model.support.progress import progress

_log = logging.getLogger(__name__)

_SEEDS = (1, 2)
_SEED_REACH = 0.95  # of the clock: further short, another placement seldom closes the gap
_CLOCK_MARGIN = 0.95  # a lower clock changes the netlist, and so the placement
_HOPELESS = 1.3  # an estimate this far beyond the chip is refused without synthesis
_FASTEST_MHZ = 275  # the slower family's PLL stops here, and no core comes near it


class _MissesTiming(CheckFailed):
    def __init__(self, fmax_mhz: float) -> None:
        self.fmax_mhz = fmax_mhz


@dataclass(frozen=True)
class _Job:
    design: Design
    board: Board
    seeds: tuple[int, ...]
    spare: Mapping[str, int]
    scratch: Path


def build(
    design: Design,
    board: str | Board,
    folder: str | Path,
    lanes: int | None = None,
    *,
    clock_mhz: float | None = None,
    seed: int | None = None,
    **spare: int,
) -> BuildReport:
    """Write a bitstream and the tools' logs into `folder`. `spare` names fields of `Capacity`.

    What is left as None is chosen, and revised by a fixed rule if the build fails: another placer
    seed, then a lower clock; or fewer lanes. What is given is kept, and a failure raises
    `CheckFailed` with `folder` untouched.
    """
    board, folder = find_board(board), Path(folder)
    pll = _first_clock(board, clock_mhz)
    if seed is not None:
        check_range("The placer's seed", seed, 0, 2**31 - 1)
    if lanes is None:
        most = choose_lanes(design, board, **spare)
        ladder = [count for count in reversed(useful_lanes(design, **spare)) if count <= most]
    else:
        ladder = [lanes]
    check_writable(folder)

    with tempfile.TemporaryDirectory(prefix="eigenliquid-") as scratch:
        job = _Job(design, board, _SEEDS if seed is None else (seed,), spare, Path(scratch))
        while True:
            capacity = Capacity.of(design, lanes=ladder[0], **spare)
            try:
                return _attempt(job, capacity, pll, folder)
            except DoesNotFit as excess:
                if len(ladder) == 1:
                    raise CheckFailed(_fit_advice(job, capacity, excess)) from None
                _log.info("%d lanes need %s. Trying %d.", ladder[0], excess, ladder[1])
                del ladder[0]
            except _MissesTiming as miss:
                slower = _slower_clock(board, miss.fmax_mhz)
                if clock_mhz is not None or slower is None:
                    raise CheckFailed(_timing_advice(job, pll, miss.fmax_mhz, slower)) from None
                _log.info("Fmax is %.1f MHz. Trying a %g MHz clock.", miss.fmax_mhz, slower.mhz)
                pll = slower


def _attempt(job: _Job, capacity: Capacity, pll: Pll, folder: Path) -> BuildReport:
    board = job.board
    expected = estimate_resources(capacity, board.chip)
    if any(
        need > _HOPELESS * have for need, have in zip(expected, board.chip.resources, strict=True)
    ):
        raise DoesNotFit("about " + " and ".join(expected.beyond(board.chip.resources)))

    _log.info("Building for the %s: lanes %d, clock %g MHz.", board.title, capacity.lanes, pll.mhz)
    with progress(None, "Synthesis", total=3) as bar:
        top = BoardTop(capacity, job.design, divisor=pll.clocks_per_bit)
        flow = Flow(top, board, pll, job.scratch)
        flow.synthesise(ones_in_block_ram(job.design, capacity), expected.multipliers)
        # Not left to nextpnr, which would use all of a die that is sold as a smaller chip.
        if excess := flow.count().beyond(board.chip.resources):
            raise DoesNotFit(" and ".join(excess))
        bar.set_description("Place and route", refresh=False)
        bar.update()
        seed, placement = _place(flow, pll, job.seeds)
        bar.update()
        suffix, bitstream = flow.pack()

    files = {board.name + suffix: bitstream}
    for ending, name in LOGS.items():
        files[f"{board.name}-{ending}"] = (job.scratch / name).read_bytes()
    write_files(folder, files)
    return BuildReport.of(
        job.design,
        capacity,
        board,
        placement,
        bitstream=folder / (board.name + suffix),
        timing_log=folder / f"{board.name}-nextpnr.log",
        clock_mhz=pll.mhz,
        seed=seed,
    )


def _place(flow: Flow, pll: Pll, seeds: tuple[int, ...]) -> tuple[int, Placement]:
    best = 0.0
    for seed in seeds:
        if best:
            _log.info("Fmax is %.1f MHz. Trying placer seed %d.", best, seed)
        placement = flow.place(seed)
        if placement.fmax_mhz >= pll.mhz:
            return seed, placement
        best = max(best, placement.fmax_mhz)
        if best < _SEED_REACH * pll.mhz:
            break
    raise _MissesTiming(best)


def _first_clock(board: Board, mhz: float | None) -> Pll:
    board.uart_pins  # noqa: B018 - refuse a board without a UART before any work
    if mhz is None:
        return _clock(board, board.chip.clock_mhz)
    if not (math.isfinite(mhz) and mhz > 0):
        raise InputError(f"The clock must be a positive number of MHz, not {mhz:g}.")
    if board.chip.untimed_multipliers and mhz > UNTIMED_LIMIT_MHZ:
        raise CheckFailed(
            f"Timing cannot be met at {mhz:g} MHz: nextpnr does not time the {board.device}'s "
            f"multipliers, so it is held to {UNTIMED_LIMIT_MHZ} MHz. Lower --clock."
        )
    if mhz > _FASTEST_MHZ:
        raise CheckFailed(
            f"Timing cannot be met at {mhz:g} MHz. Lower --clock; "
            f"the {board.title} usually reaches {board.chip.clock_mhz:g}."
        )
    pll = _clock(board, mhz)
    if pll.mhz != mhz:
        _log.warning("The nearest clock below %g MHz on this board is %g MHz.", mhz, pll.mhz)
    return pll


def _clock(board: Board, mhz: float, exact_baud: bool = False) -> Pll:
    return choose_pll(board.chip.family, board.oscillator_mhz, mhz, exact_baud)


def _slower_clock(board: Board, fmax_mhz: float) -> Pll | None:
    try:
        return _clock(board, _CLOCK_MARGIN * fmax_mhz, exact_baud=True)
    except InputError:
        return None


def _timing_advice(job: _Job, pll: Pll, fmax_mhz: float, slower: Pll | None) -> str:
    # The output folder must stay as it was, so the evidence goes elsewhere.
    kept = shutil.copy(job.scratch / LOGS["nextpnr.log"], f"{job.scratch}-nextpnr.log")
    remedy = f"--clock {slower.mhz:g}" if slower else "a faster board"
    return (
        f"The design misses timing: Fmax is {fmax_mhz:.1f} MHz and the clock is {pll.mhz:g} MHz. "
        f"Try {remedy}, another --seed or fewer --lanes. The critical path is in {kept}."
    )


def _fit_advice(job: _Job, capacity: Capacity, excess: DoesNotFit) -> str:
    if capacity.lanes > 1:
        fewer = min(capacity.lanes - 1, choose_lanes(job.design, job.board, **job.spare))
        remedy = f"Try --lanes {fewer}"
    elif job.spare:
        remedy = "Ask for less spare capacity"
    else:
        remedy = "Train with a smaller --lattice, fewer --bits or fewer features"
    return (
        f"The design does not fit the {job.board.title}: it needs {excess}. {remedy}, "
        "or see which boards it fits with `eigenliquid estimate`."
    )
