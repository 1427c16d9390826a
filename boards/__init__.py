"""Boards, bitstreams, exports and the host driver."""

from eigenliquid.boards.bitstream import build
from eigenliquid.boards.build_report import BuildReport
from eigenliquid.boards.catalogue import BOARDS, Board, find_board
from eigenliquid.boards.driver.connection import BoardInfo, Connection
from eigenliquid.boards.exports.bundle import export
from eigenliquid.boards.fit import Estimate, choose_lanes, estimate
from eigenliquid.boards.programmer import flash

__all__ = [
    "BOARDS",
    "Board",
    "BoardInfo",
    "BuildReport",
    "Connection",
    "Estimate",
    "build",
    "choose_lanes",
    "estimate",
    "export",
    "find_board",
    "flash",
]
