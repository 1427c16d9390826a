"""The exported core, run by its own testbench in Icarus with no Python."""

import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from eigenliquid.boards import export
from eigenliquid.boards.exports import c_driver
from eigenliquid.boards.exports.capacity_text import capacity_text
from eigenliquid.boards.exports.inputs import Inputs
from eigenliquid.boards.tools.toolchain import run_tool
from eigenliquid.hw import Capacity
from eigenliquid.hw.cycles import lesson_cycles
from eigenliquid.model.estimators.model_file import save_model
from eigenliquid.model.liquid.random_design import with_random_learning
from eigenliquid.model.liquid.random_front_end import with_random_front_end
from eigenliquid.model.stages.timing import Timing
from eigenliquid.scripts.cli import main
from helpers.exported import export_core, icarus, small_design
from helpers.released import output_of

LATER_STAGES = {"bands": 3, "stride": 5, "graded": True, "shared": True, "dimension": 3}
LATER_STAGES |= {"timing": Timing(steps_per_frame=4, frames=0, max_frames=3, bins=2)}

# None of the sizes is a power of two, so a file and a memory that pad differently would disagree.
KINDS = {
    "tasks": ({"classes": (3, 2, 5), "bits": 3}, {"lanes": 2, "inputs": 5}),
    "series": (
        {"max_lag": 2, "timing": Timing(steps_per_frame=6, frames=0, max_frames=5, bins=3)},
        {"lanes": 3},
    ),
    "stream": ({"timing": Timing(steps_per_frame=4, frames=5, max_frames=5, hop=2)}, {}),
    "filter bank": (LATER_STAGES, {"lanes": 2}),
    "results past 32 bits": ({"dimension": 5, "bits": 8}, {"steps": 5000}),
}


def sources(prefix):
    return [f"{prefix}_{part}.v" for part in ("tb", "axis", "core")]


def sleeping_stack(hop, halvings, **sizes):
    frames = 2 * hop
    timing = Timing(
        steps_per_frame=2, frames=frames, max_frames=frames, hop=hop, bins=2, continuous=True
    )
    design = small_design(
        columns=3, channels=1, bands=2, stride=2, layers=2, timing=timing, **sizes
    )
    rng = np.random.default_rng(0)
    return with_random_front_end(rng, design, halvings=halvings, levelled=True, sleeps=True)


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two cores")
    export_core(small_design(), folder, prefix="one")
    export_core(small_design(seed=1, rows=4, columns=3), folder, prefix="Two_2")
    return folder


@pytest.fixture
def cores(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "copy")


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_testbench_passes(kind, tmp_path):
    sizes, options = KINDS[kind]
    export_core(small_design(**sizes), tmp_path, **options)
    done = icarus(tmp_path, *sources("eigenliquid"))
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "PASS: 3 samples")
    wide = "[63:0] m_axis_tdata" in (tmp_path / "eigenliquid_axis.v").read_text()
    assert wide == (kind == "results past 32 bits")


@pytest.mark.slow
def test_testbench_passes_as_system_verilog(cores):
    assert icarus(cores, *sources("one"), standard="2012").stdout.startswith("PASS: 3 samples")


@pytest.mark.slow
def test_core_runs_from_its_files(cores):
    """So one flipped bit in a file fails the testbench, with an exit status."""
    rom = cores / "one_core_readout.memh"
    rom.write_text("".join(f"{int(word, 16) ^ 1:x}\n" for word in rom.read_text().split()))
    done = icarus(cores, *sources("one"))
    assert done.returncode and "FAIL: sample 0, word 0" in done.stdout


@pytest.mark.parametrize("file", ["one_core_links.memh", "one_tb_expected.memh"])
def test_missing_file_fails_the_testbench(cores, file):
    (cores / file).unlink()
    done = icarus(cores, *sources("one"))
    assert done.returncode and "FAIL" in done.stdout


@pytest.mark.slow
def test_two_prefixes_share_a_design(cores):
    for prefix in ("one", "Two_2"):
        bench = cores / f"{prefix}_tb.v"
        bench.write_text(bench.read_text().replace("$finish;", "force aclk = 0;"))
    (cores / "stop.v").write_text(
        "`timescale 1ns/1ps\nmodule stop; initial #100000 $finish; endmodule"
    )
    done = icarus(cores, *sorted(path.name for path in cores.glob("*.v")))
    assert (done.returncode, done.stdout.count("PASS: 3 samples")) == (0, 2)
    for path in cores.glob("one_*.v"):
        modules = re.findall(r"^module (\S+?)[(;]", path.read_text(), re.MULTILINE)
        assert modules and all(re.fullmatch(r"one_\w+", name) for name in modules)


@pytest.mark.slow
def test_verilog_needs_no_vendor_cell_and_keeps_its_memories(cores):
    script = "read_verilog one_core.v one_wishbone.v; hierarchy -check -top one_wishbone; proc; "
    script += "flatten; check -assert; memory_collect; select -assert-min 10 t:$mem_v2"
    assert "ERROR" not in run_tool("yosys", "-q", "-p", script, cwd=cores)


@pytest.mark.slow
@pytest.mark.parametrize("module", ["axis", "axis_reload", "axil", "wishbone", "core"])
def test_port_table_is_the_verilogs(pristine, module):
    section = (pristine / "one_ports.md").read_text().split(f"## `one_{module}`")[1].split("##")[0]
    listed = set(re.findall(r"\| `(\w+)` \| (in|out) \| (\d+) \|", section))
    top = (pristine / f"one_{module}.v").read_text().split("endmodule")[0]
    declared = re.findall(r"^  (in|out)put (?:\[(\d+):0\] )?(\w+);", top, re.MULTILINE)
    assert listed == {(name, flow, str(int(high or 0) + 1)) for flow, high, name in declared}


@pytest.mark.slow
def test_released_wrappers_have_no_new_port(pristine):
    """A design that was written for them would leave it floating."""
    released = {
        "axis": "aclk aresetn s_axis_tdata s_axis_tvalid s_axis_tready m_axis_tdata m_axis_tlast "
        "m_axis_tvalid m_axis_tready",
        "wishbone": "clk rst wb_cyc_i wb_stb_i wb_we_i wb_adr_i wb_dat_i wb_dat_o wb_ack_o irq",
    }
    for wrapper, names in released.items():
        text = (pristine / f"one_{wrapper}.v").read_text()
        ports = re.search(rf"module one_{wrapper}\((.*?)\);", text, re.DOTALL)[1]
        assert set(re.findall(r"\w+", ports)) == set(names.split())


@pytest.mark.slow
def test_the_port_tables_options_fit_a_smaller_model_to_the_core(tmp_path):
    """A stack that listens has sizes which no --max option sets, and here they differ."""
    export_core(sleeping_stack(hop=2, halvings=1), core := tmp_path / "core")
    save_model(sleeping_stack(hop=1, halvings=0, classes=(2,), bits=3), tmp_path / "smaller.npz")
    options = re.search("--format verilog .*", (core / "eigenliquid_ports.md").read_text())[0]
    output_of("export", tmp_path / "smaller.npz", "-o", tmp_path, *options.split())
    ours, its = ((each / "eigenliquid_model.bin").read_bytes() for each in (core, tmp_path))
    assert ours[:4] == its[:4]  # the ID
    shutil.copy(core / "eigenliquid_core.v", tmp_path)
    assert icarus(tmp_path, *sources("eigenliquid")).stdout.startswith("PASS: 8 samples")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--capacity", "rows=3,columns=5"], "Copy all of it"),
        (["--capacity", "{}", "--lanes", "2"], "Leave out --lanes"),
        (["--capacity", "{}"], "needs 4 classes where it has 3"),
    ],
)
def test_a_capacity_that_will_not_do_is_refused(options, cause, tmp_path):
    save_model(small_design(classes=(4,)), model := tmp_path / "larger.npz")
    options = [each.format(capacity_text(Capacity.of(small_design()))) for each in options]
    done = CliRunner().invoke(main, ["export", str(model), "-o", str(tmp_path / "out"), *options])
    assert done.exit_code == 2 and cause in done.stderr


def test_the_driver_waits_out_a_lesson():
    design = small_design(columns=16, timing=Timing(steps_per_frame=1))
    design = with_random_learning(np.random.default_rng(0), design, np.ones((1, design.states)))
    capacity = Capacity.of(design, lanes=16)
    driver = c_driver.driver_files(design, Inputs(()), capacity, "ip")["ip_driver.h"]
    polls = int(re.search(r"IP_PATIENCE (\d+)", driver)[1])
    assert polls > lesson_cycles(design, capacity)


@pytest.mark.slow
def test_names_never_reach_verilog_python_or_yaml(pristine, tmp_path):
    design = small_design()
    task = replace(design.tasks[0], label='*/ $stop; "\n`define x', classes=("a\nb", "\\", "<b>"))
    named = design.replace(tasks=(task,))
    export_core(named, tmp_path, prefix="one", channel_names=[task.label, "y"])
    for name in (*sources("one"), "one_axis_reload.v", "one_litex.py", "one.core"):
        text = (tmp_path / name).read_text().replace(named.digest().hex(), design.digest().hex())
        assert text == (pristine / name).read_text()
    line = f"    score of {json.dumps(task.label)} = {json.dumps('<b>')}"
    assert line in (tmp_path / "one_ports.md").read_text().splitlines()


def test_another_memory_map_is_another_core_to_the_driver(monkeypatch):
    capacity = Capacity.of(small_design())
    identity = c_driver.capacity_identity(capacity)
    monkeypatch.setattr(c_driver, "MEMORY_MAP_VERSION", 2)
    assert c_driver.capacity_identity(capacity) != identity
    assert c_driver.capacity_identity(replace(capacity, graded=True)) != 0x94258B7D


def test_manifest_describes_the_optional_stages(tmp_path):
    design = small_design(**LATER_STAGES)
    listing = json.loads(export(design, tmp_path)[-1].read_text())
    assert (listing["layout"], listing["bank"]["stride"]) == ("shared", 5)
    assert listing["graded_inputs"]["retention"] == design.network.graded.retention.tolist()
    roms = listing["roms"]
    assert (roms["basis"]["order"], roms["basis"]["depth"]) == ("dimension, neuron", 3 * 15)
    assert roms["weights"]["order"] == "task, class, bin, dimension"


@pytest.mark.slow
def test_no_vectors_means_no_testbench(cores):
    assert (cores / "one_tb.v").exists()  # an earlier model's
    assert cores / "one_core.v" in export(small_design(seed=2), cores, "verilog", prefix="one")
    assert not (cores / "one_tb.v").exists()
    assert "_tb" not in (cores / "one.core").read_text()
    assert (cores / "Two_2_tb.v").exists()
