"""The files of a core for someone else's design: Verilog, testbench, port table and C driver."""

import logging
import zlib
from dataclasses import MISSING, fields
from typing import Any

from amaranth.back import rtlil
from amaranth.lib import wiring

from eigenliquid import hw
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
from eigenliquid.hw.bus.axi_stream import AxiStreamCore
from eigenliquid.hw.bus.wishbone import Register, StatusBit, WishboneCore
from eigenliquid.model.contract import memory_map
from eigenliquid.model.contract.capacity import Capacity
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.formats import RAW_BITS
from eigenliquid.model.contract.protocol import memory_map_version
from eigenliquid.model.contract.samples import Vectors, bursts, packet_words

_log = logging.getLogger(__name__)


def capacity_identity(capacity: Capacity) -> int:
    """32 bits that tell apart cores whose memories are laid out differently.

    A size with a default counts only where it is used, so a new one changes no older core's.
    """
    sizes = [
        value if size.default is MISSING else f"{size.name}={value}"
        for size in fields(capacity)
        if (value := getattr(capacity, size.name)) != size.default
    ]
    return zlib.crc32(",".join(map(str, (memory_map_version(capacity), *sizes))).encode())


def take_away_files(
    design: Design, channels: list[str], capacity: Capacity, vectors: Vectors | None, prefix: str
) -> dict[str, str]:
    """Everything but the ROM images, which the core expects as `<prefix>_core_<memory>.memh`."""
    core, module = hw.Core(capacity, design), f"{prefix}_core"
    identity = capacity_identity(capacity)
    wrappers: dict[str, Any] = {
        f"{prefix}_axis": AxiStreamCore(CoreInstance(core, module)),
        f"{prefix}_wishbone": WishboneCore(CoreInstance(core, module), identity=identity),
    }
    verilog = to_verilog(
        {module: core_rtlil(core, module, f"{module}_opaque")}
        | {name: rtlil.convert(top, name=name, emit_src=False) for name, top in wrappers.items()}
    )
    for name, shape in memory_map.shapes(capacity).items():
        if shape.learned:
            file = f"{module}_{name}.memh"
            verilog[module] = with_readmemh(verilog[module], name, file, shape.depth)
    verilog[module] += render("opaque.v", name=f"{module}_opaque")

    axi, wishbone = wrappers.values()
    context = {
        "prefix": prefix,
        "design": design,
        "capacity": capacity,
        "identity": identity,
        "cycles": hw.cycles_per_sample(design, capacity, design.timing.max_frames),
        "packet_words": packet_words(design),
        "result_width": len(axi.m_axis_tdata),
        "registers": Register,
        "status_bits": StatusBit,
    }
    ports = {
        "axis": _ports(axi),
        "wishbone": _ports(wishbone),
        "core": [(name, flow, len(value)) for name, (value, flow) in core_ports(core).items()],
    }
    files = {
        f"{name}.v": render("gateware.v", body=text, **context) for name, text in verilog.items()
    }
    files[f"{prefix}_lint.vlt"] = render("lint.vlt", modules=list(verilog))
    files[f"{prefix}_ports.md"] = render("ports.md", ports=ports, channels=channels, **context)
    files[f"{prefix}_driver.h"] = render(
        "driver.h", runs=memory_map.writes(design, capacity), **context
    )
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
