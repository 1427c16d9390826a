"""The files of a core for someone else's design: its Verilog, and all that goes with it."""

import logging
from functools import partial
from typing import Any

from amaranth.back import rtlil
from amaranth.lib import wiring

from eigenliquid import hw
from eigenliquid.boards.exports.c_driver import capacity_identity, driver_files
from eigenliquid.boards.exports.capacity_text import capacity_text
from eigenliquid.boards.exports.inputs import Inputs
from eigenliquid.boards.exports.rendering import render
from eigenliquid.boards.exports.rom import Rom
from eigenliquid.boards.exports.rom_formats import memh
from eigenliquid.boards.exports.verilog import (
    CoreInstance,
    core_ports,
    core_rtlil,
    to_verilog,
    with_readmemh,
)
from eigenliquid.hw.bus.axi_lite import AxiLiteCore
from eigenliquid.hw.bus.axi_stream import AxiStreamCore, ReloadableStreamCore
from eigenliquid.hw.bus.registers import Register, StatusBit
from eigenliquid.hw.bus.wishbone import WishboneCore
from eigenliquid.hw.events.block import EventBlock
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.formats import RAW_BITS
from eigenliquid.model.contract import memory_map
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Vectors, bursts, packet_words

TESTBENCH_FILES = ("tb.v", "tb_inputs.memh", "tb_expected.memh")

_log = logging.getLogger(__name__)


def take_away_files(
    design: Design, inputs: Inputs, capacity: Capacity, vectors: Vectors | None, prefix: str
) -> dict[str, str | bytes]:
    """Everything but the ROM images, which the core expects as `<prefix>_core_<memory>.memh`."""
    core, module = hw.Core(capacity, design), f"{prefix}_core"
    identity = capacity_identity(capacity)
    events = EventBlock(capacity, design) if design.timing.hop else None
    instance = partial(CoreInstance, core, module)
    wrappers: dict[str, Any] = {
        "axis": AxiStreamCore(instance()),
        "axis_reload": ReloadableStreamCore(instance(), identity=identity, events=events),
        "axil": AxiLiteCore(instance(), identity=identity),
        "wishbone": WishboneCore(instance(), identity=identity),
    }
    shapes = memory_map.shapes(capacity)
    roms = {name: f"{module}_{name}.memh" for name, shape in shapes.items() if shape.learned}
    verilog = to_verilog(
        {module: core_rtlil(core, module, f"{module}_opaque")}
        | {
            f"{prefix}_{bus}": rtlil.convert(top, name=f"{prefix}_{bus}", emit_src=False)
            for bus, top in wrappers.items()
        }
    )
    for name, file in roms.items():
        verilog[module] = with_readmemh(verilog[module], name, file, shapes[name].depth)
    verilog[module] += render("opaque.v", name=f"{module}_opaque")

    context = {
        "prefix": prefix,
        "design": design,
        "capacity": capacity,
        "identity": identity,
        "capacity_text": capacity_text(capacity),
        "cycles": hw.cycles_per_sample(design, capacity, design.timing.max_frames),
        "packet_words": packet_words(design),
        "result_width": len(wrappers["axis"].m_axis_tdata),
        "registers": Register,
        "status_bits": StatusBit,
        "modules": list(verilog),
        "roms": list(roms.values()),
    }
    ports = {bus: _ports(top) for bus, top in wrappers.items()}
    ports["core"] = [(name, flow, len(value)) for name, (value, flow) in core_ports(core).items()]
    files = {
        **{f"{name}.v": render("gateware.v", body=v, **context) for name, v in verilog.items()},
        f"{prefix}_lint.vlt": render("lint.vlt", **context),
        f"{prefix}_ports.md": render("ports.md", ports=ports, inputs=inputs, **context),
        **driver_files(design, inputs, capacity, prefix),
        f"{prefix}_litex.py": render("litex.py", **context),
        f"{prefix}.core": render("fusesoc.core", tested=vectors is not None, **context),
    }
    if vectors is None:
        _log.warning("No vectors were given, so there is no testbench.")
        return files
    return files | _testbench(design, vectors, context)


def _ports(component: wiring.Component) -> list[tuple[str, str, int]]:
    return [
        (name, "i" if member.flow == wiring.In else "o", len(getattr(component, name)))
        for name, member in component.signature.members.items()
    ]


def _testbench(design: Design, vectors: Vectors, context: dict[str, Any]) -> dict[str, str]:
    prefix, sent = context["prefix"], bursts(design, vectors.raw)
    inputs = [word for burst in sent for word in burst.words.tolist()]
    expected = vectors.expected.words().ravel().tolist()
    return {
        f"{prefix}_tb.v": render("tb.v", bursts=sent, inputs=inputs, expected=expected, **context),
        f"{prefix}_tb_inputs.memh": memh(Rom("inputs", RAW_BITS, inputs, True, "time")),
        f"{prefix}_tb_expected.memh": memh(
            Rom("expected", context["result_width"], expected, True, "time")
        ),
    }
