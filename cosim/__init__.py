"""Checks that the gateware computes what the golden model does. `__all__` is the public part."""

from eigenliquid.cosim.bench.checker import Mismatch
from eigenliquid.cosim.cosimulation import cosimulate
from eigenliquid.cosim.pipeline import RunReport, deploy, run
from eigenliquid.cosim.report import CosimReport
from eigenliquid.cosim.virtual_board.board import VirtualBoard

__all__ = ["CosimReport", "Mismatch", "RunReport", "VirtualBoard", "cosimulate", "deploy", "run"]
