"""What `build` does with each outcome of the tools, which are played by a script."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from eigenliquid.boards import BuildReport, Target, build, choose_lanes, estimate
from eigenliquid.boards.building import bitstream
from eigenliquid.boards.building.flow import LOGS, Flow, Routed
from eigenliquid.boards.families.base import Resources
from eigenliquid.boards.plan import hosted
from eigenliquid.boards.tools.processes import OutOfTime
from eigenliquid.hw import Capacity, latency_cycles
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.support.errors import CheckFailed, InputError
from helpers.exported import small_design
from helpers.killing import torn_files
from helpers.released import assert_released_keys

DESIGN = small_design(rows=8, columns=8)


@pytest.fixture
def tools(monkeypatch, tmp_path):
    class Tools(Flow):
        fmax_by_seed = (100, 100)
        most_lanes = routed_lanes = 8
        placed = []  # noqa: RUF012 - the class lives for one test

        def __init__(self, top, pins, board, clock, folder):
            self.lanes, self.mhz = top.lanes, clock.mhz
            self._clock = clock
            Tools.pins = pins
            for name in LOGS.values():
                (folder / name).write_text(f"{self.mhz} MHz")

        def synthesise(self, ones, multipliers, single_port_rams):
            assert ones["links"] and multipliers == 2 * self.lanes + 1

        def count(self):
            return Resources(1000, 10 if self.lanes <= self.most_lanes else 999, 3)

        def place(self, seed):
            self.placed.append((self.lanes, self.mhz, seed))
            if self.lanes > self.routed_lanes:
                raise OutOfTime("nextpnr did not finish")
            return Routed(self.count(), self.fmax_by_seed[seed - 1], seed)

        def pack(self):
            return b"%d" % self.mhz

    def board_top(capacity, design, divisor, placement, slots_at):
        Tools.divisor, load = divisor, b"load" if placement.copied(capacity) else b""
        image = (b"mark" + load).ljust(64, b"\xff") if slots_at else b""
        return SimpleNamespace(lanes=capacity.lanes, flash_image=image)

    monkeypatch.setattr(bitstream, "Flow", Tools)
    monkeypatch.setattr(hosted, "BoardTop", board_top)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return Tools


def test_defaults_are_the_chosen_lanes_and_the_usual_clock(tools, tmp_path):
    report = build(DESIGN, "icebreaker", tmp_path / "out", tasks=2)
    assert tools.placed == [(choose_lanes(DESIGN, "icebreaker", tasks=2), 48, 1)]
    assert report.capacity.tasks == 2


def test_latency_counts_the_readout_that_throughput_hides(tools, tmp_path):
    fields = build(DESIGN, "icebreaker", tmp_path / "out", 1).fields()
    assert_released_keys("build", fields)
    cycles = latency_cycles(DESIGN, Capacity.of(DESIGN), frames=1)
    assert fields["latency_us"] == cycles / 48 > 1e6 / fields["samples_per_second"]


def test_a_series_is_timed_at_its_usual_length_as_in_the_estimate(tools, tmp_path):
    design = small_design(
        timing=Timing(steps_per_frame=8, frames=0, max_frames=48, longest_seen=12)
    )
    report = build(design, "icebreaker", tmp_path / "out", 1)
    assert report.fields()["frames"] == 12 and "of 12 frames" in report.text()
    assert report.latency_us == estimate(design, "icebreaker", 1).latency_us


def test_baud_rate_sets_the_divisor_and_is_reported(tools, tmp_path):
    report = build(DESIGN, "icebreaker", tmp_path / "out", 1, baud=921_600)
    assert (tools.divisor, tools.pins["rx"], report.clock_mhz) == (52, "6", 48)
    assert report.fields()["baud"] == 921_600 and "--baud 921600" in report.text()


def test_a_colorlight_starts_at_a_rate_that_its_buttons_line_passes(tools, tmp_path):
    report = build(DESIGN, "colorlight-5a-75b", tmp_path / "out", 1)
    assert report.fields()["baud"] == 115_200 and "10 of 56" in report.text()


def test_default_lanes_give_way_at_the_time_limit(tools, tmp_path):
    tools.routed_lanes = 1
    with pytest.raises(OutOfTime):
        build(DESIGN, "icebreaker", tmp_path / "out", 2)
    assert build(DESIGN, "icebreaker", tmp_path / "out").capacity.lanes == 1


@pytest.mark.parametrize(
    ("fmax_by_seed", "placed"),
    [
        ((48, 0), [(48, 1)]),
        ((47.9, 48.5), [(48, 1), (48, 2)]),
        ((47.9, 47), [(48, 1), (48, 2), (45, 1)]),
        ((40, 50), [(48, 1), (36, 1)]),
    ],
)
def test_missed_timing_tries_a_seed_if_close_then_a_lower_clock(
    tools, tmp_path, fmax_by_seed, placed
):
    tools.fmax_by_seed = fmax_by_seed
    report = build(DESIGN, "icebreaker", tmp_path / "out", 1)
    assert [each[1:] for each in tools.placed] == placed
    assert (report.clock_mhz, report.seed) == placed[-1]
    assert report.bitstream.read_bytes().startswith(b"%d" % report.clock_mhz)


def test_given_clock_and_seed_are_never_changed(tools, tmp_path):
    tools.fmax_by_seed = (47.9, 50)
    with pytest.raises(CheckFailed, match="Try --clock 45"):
        build(DESIGN, "icebreaker", tmp_path / "out", 1, clock_mhz=48, seed=1)
    assert len(tools.placed) == 1 and not (tmp_path / "out").exists()


def test_default_lanes_give_way_and_given_lanes_do_not(tools, tmp_path):
    tools.most_lanes = 1
    with pytest.raises(CheckFailed, match=r"999 block RAMs of 30\. Try --lanes 1"):
        build(DESIGN, "icebreaker", tmp_path / "out", 2)
    assert not tools.placed and not (tmp_path / "out").exists()
    assert build(DESIGN, "ulx3s-25f", tmp_path / "out").capacity.lanes == 1


def test_one_lane_that_does_not_fit_says_what_to_shrink(tools, tmp_path):
    tools.most_lanes = 0
    with pytest.raises(CheckFailed, match="smaller --lattice"):
        build(DESIGN, "icebreaker", tmp_path / "out")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"clock_mhz": float("nan")}, "positive number"),
        ({"clock_mhz": 2}, "at least 6 MHz"),
        ({"baud": 50}, "baud rate"),
        ({"baud": 7_654_321, "clock_mhz": 12}, "at least"),
        ({"seed": -1}, "seed"),
        ({"lanes": 9}, "lanes"),
        ({"inputs": 1}, "3 inputs"),
        ({"folder": "file/out"}, "file is not a writable folder"),
    ],
)
def test_bad_request_is_refused_before_any_work(tools, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=cause):
        build(DESIGN, "icebreaker", **{"folder": "out"} | options)
    assert not tools.placed


@pytest.mark.slow
def test_kill_at_any_moment_tears_no_file(tools, tmp_path):
    build(DESIGN, "icebreaker", tmp_path / "earlier", 1, clock_mhz=24)

    def rebuild(folder):
        build(DESIGN, "icebreaker", folder, 1)

    assert not torn_files(rebuild, tmp_path / "earlier", tmp_path / "out")


def test_weights_in_single_port_ram_follow_the_bitstream(tools, tmp_path):
    design = small_design(
        rows=8, columns=8, channels=4, inputs=4, timing=Timing(steps_per_frame=256)
    )
    report = build(design, "icebreaker", tmp_path / "out", 3)
    slots = b"markload".ljust(32 + 4, b"\xff")  # as far as the second one's mark
    assert report.bitstream.read_bytes() == b"48".ljust(0x20000, b"\xff") + slots
    assert tools.pins["flash_cs_n"] == "16" and "write the whole file" in report.text()


@pytest.mark.parametrize(
    ("board", "pins", "says"),
    [
        ("ecpix5-45f", ["AA2", "", "AE2", "AD2"], "after `flash --keep`"),
        ("tang-nano-20k", ["60", "59", "61", "62"], "after `flash --keep`"),
        ("hx8k", ["R12", "R11", "P12", "P11"], "stores another model in it."),
        ("orangecrab-25f", [], "out of reach"),
    ],
)
def test_a_build_keeps_models_where_it_can_and_says_so(board, pins, says):
    plan, path = Target(board, 1).plan(DESIGN), Path()
    report = BuildReport(
        plan=plan, bitstream=path, timing_log=path, fmax_mhz=1, seed=1, used=plan.used
    )
    assert says in report.text() and list(plan.board.flash_pins.values()) * report.keeps == pins


def test_keeping_gives_way_before_a_lane_does(tools, tmp_path, monkeypatch):
    def count(flow):
        return Resources(9999 if "flash_cs_n" in tools.pins else 1000, 10, 3)

    monkeypatch.setattr(tools, "count", count)
    report = build(DESIGN, "icebreaker", tmp_path / "out", 2)
    assert report.bitstream.read_bytes() == b"48" and "there is no room" in report.text()


def test_a_wide_core_starts_at_a_lower_clock(tools, tmp_path):
    tools.most_lanes = tools.routed_lanes = 32
    build(small_design(rows=3, columns=32), "ulx3s-85f", tmp_path / "out", 32)
    assert tools.placed == [(32, 70, 1)]
