"""Wrote the files beside it, run with eigenliquid at 45b378e and `tests` on the path.

Users have flashed that gateware, so the files are never written again by a later version.
"""

from pathlib import Path

from amaranth.back import rtlil

from eigenliquid.boards.toolchain import run_tool
from eigenliquid.hw import BoardTop
from helpers import pinned

if __name__ == "__main__":
    here = Path(__file__).parent
    digests = map(pinned.load_digest, range(pinned.CAPACITIES))
    (here / "loads.txt").write_text("\n".join(digests) + "\n")
    top = BoardTop(pinned.board_capacity(), pinned.board_designs()[0], divisor=pinned.DIVISOR)
    (here / "top.il").write_text(rtlil.convert(top, emit_src=False))
    script = (
        "read_rtlil top.il; proc -norom; flatten -noscopeinfo; memory_collect; opt -purge; "
        "rename -hide w:*; opt_clean -purge; write_verilog -noattr board_top.v"
    )
    run_tool("yosys", "-q", "-p", script, cwd=here)
    (here / "top.il").unlink()
