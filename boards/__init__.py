"""Boards, bitstreams, exports and the host driver."""
