"""The exported wrappers under cocotbext-axi, cocotbext-wishbone and the exported C driver."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

from eigenliquid.model.contract.design import Encoder, Timing
from eigenliquid.model.contract.samples import bursts
from helpers.exported import compile_c, export_core, small_design, vectors_of
from helpers.tools import require

SERIES = Timing(steps_per_frame=6, frames=0, max_frames=3)
ROOM = {"lanes": 2, "tasks": 2, "classes": 3, "frames": 3, "history": 8, "steps": 64}

FIRMWARE = """
#include <stdint.h>
static uint32_t (*bus_read)(int);
static void (*bus_write)(int, uint32_t);
#define IP_READ(base, index) ((void)(base), bus_read(index))
#define IP_WRITE(base, index, value) bus_write(index, value)
#include "ip_driver.h"

void connect(uint32_t (*read)(int), void (*write)(int, uint32_t)) {
    bus_read = read;
    bus_write = write;
}
int begin(int load) { return load ? ip_load(0) : ip_restart(0); }
int classify(const double *values, int readings, int64_t *out) {
    int frames = readings / IP_STRIDE;
    int16_t words[IP_MAX_FRAMES * IP_STRIDE * IP_CHANNELS];
    ip_result result;
    for (int i = 0; i < readings * IP_CHANNELS; i++)
        words[i] = ip_encode(i % IP_CHANNELS, values[i]);
    if (ip_classify(0, words, IP_MAX_FRAMES + 1, &result) != IP_BAD_LENGTH) return 1;
    int error = ip_classify(0, words, frames, &result);
    for (int task = 0; !error && task < IP_TASKS; task++) {
        for (int c = 0; c < ip_class_counts[task]; c++) *out++ = result.scores[task][c];
        *out++ = result.classes[task];
        *out++ = result.margins[task];
    }
    return error;
}
"""


@pytest.fixture(scope="module")
def design():
    design = small_design(classes=(2, 3), timing=SERIES)
    return replace(design, encoder=Encoder(origin=np.array([1.5, -2]), step=np.array([0.25, 1e-5])))


@pytest.fixture(scope="module")
def core(design, tmp_path_factory):
    folder = tmp_path_factory.mktemp("core")
    export_core(design, folder, prefix="ip", **ROOM)
    return folder


def simulate(core, wrapper, bench, job, monkeypatch):
    """How many tests ran, and how many of them failed."""
    require("iverilog")
    # Under pytest the runner would exit on a failure, where some tests here expect one.
    monkeypatch.delenv("PYTEST_CURRENT_TEST", raising=False)
    (core / "job.pickle").write_bytes(pickle.dumps(job))
    runner = get_runner("icarus")
    sources = [core / f"ip_{wrapper}.v", core / "ip_core.v"]
    runner.build(sources=sources, hdl_toplevel=f"ip_{wrapper}", build_dir=core / wrapper)
    results = runner.test("helpers.bus_benches", f"ip_{wrapper}", testcase=bench, test_dir=core)
    return get_results(results)


def firmware_run(folder, design, load):
    (folder / "firmware.c").write_text(FIRMWARE)
    compile_c(folder, "-shared", "-fPIC", "-o", "firmware.so", "firmware.c")
    vectors, encoder = vectors_of(design, 2), design.encoder
    samples = [vectors.raw.frames(n) * encoder.step + encoder.origin for n in range(2)]
    golden = vectors.expected
    results = [
        [
            int(word)
            for task, scores in enumerate(golden.scores)
            for word in (*scores[n], golden.classes[n, task], golden.margins[n, task])
        ]
        for n in range(2)
    ]
    return str(folder / "firmware.so"), load, samples, {"results": results}


@pytest.mark.parametrize("error", [0, 1])
def test_axi_streams_under_stalls_and_a_reset(design, core, monkeypatch, error):
    vectors = vectors_of(design, 6)
    packets = vectors.expected.words()
    packets[-1, 0] += error
    job = {"words": bursts(design, vectors.raw)[0].words.tolist(), "packets": packets.tolist()}
    assert simulate(core, "axis", "axi_streams", job, monkeypatch) == (1, error)


def test_wishbone_flags_misuse_and_never_hangs(core, monkeypatch):
    assert simulate(core, "wishbone", "wishbone_misuse", {}, monkeypatch) == (1, 0)


def test_wishbone_acknowledges_only_while_it_is_addressed(core, monkeypatch):
    assert simulate(core, "wishbone", "wishbone_abandoned_cycle", {}, monkeypatch) == (1, 0)


def test_c_driver_classifies_loads_another_model_and_refuses_another_core(
    design, core, tmp_path, monkeypatch
):
    other = small_design(seed=5)
    export_core(other, tmp_path / "fits", prefix="ip", **ROOM)
    export_core(other, tmp_path / "differs", prefix="ip")
    stranger, *_ = firmware_run(tmp_path / "differs", other, load=1)
    runs = [
        firmware_run(core, design, load=0),
        (stranger, 1, [], {"begin": -1}),
        firmware_run(tmp_path / "fits", other, load=1),
    ]
    bench = "wishbone_under_the_c_driver"
    assert simulate(core, "wishbone", bench, {"runs": runs}, monkeypatch) == (1, 0)


def test_c_driver_sends_a_filter_bank_its_readings(tmp_path, monkeypatch):
    design = small_design(rows=3, columns=3, bands=2, stride=3, graded=True, timing=SERIES)
    export_core(design, tmp_path, prefix="ip")
    job = {"runs": [firmware_run(tmp_path, design, load=1)]}
    assert simulate(tmp_path, "wishbone", "wishbone_under_the_c_driver", job, monkeypatch) == (1, 0)
