import pytest

from eigenliquid.model import CheckFailed
from eigenliquid.model.chip import limits
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.contract.protocol import Bitstream, result_bytes

LARGEST = Capacity(
    rows=limits.MAX_SIDE,
    columns=limits.MAX_SIDE,
    lanes=limits.MAX_SIDE,
    inputs=limits.MAX_INPUTS,
    tasks=limits.MAX_TASKS,
    classes=limits.MAX_CLASSES,
    bits=limits.MAX_BITS,
    steps=limits.MAX_STEPS,
    frames=limits.MAX_FRAMES,
    bins=limits.MAX_PARTS,
    looks=limits.MAX_PARTS,
    dimension=limits.MAX_STATES,
    history=limits.MAX_HISTORY,
)
BITSTREAM = Bitstream(payload_words=190, result_bytes=result_bytes(LARGEST), capacity=LARGEST)


def test_the_largest_capacity_can_be_described():
    assert Bitstream.unpack(BITSTREAM.pack()) == BITSTREAM
    assert BITSTREAM.result_bytes == 8


def test_fields_of_a_later_bitstream_are_ignored():
    assert Bitstream.unpack(BITSTREAM.pack().ljust(100, b"\0") + b"\xff" * 100) == BITSTREAM


@pytest.mark.parametrize("memory_map", [1, 2])
def test_a_board_of_an_earlier_release_is_to_be_built_again(memory_map):
    body = BITSTREAM.pack()
    with pytest.raises(
        CheckFailed, match=f"version {memory_map} of the memory map.*Build and flash"
    ):
        Bitstream.unpack(body[:2] + bytes([memory_map]) + body[3:])


def test_a_later_version_or_larger_limits_are_failed_checks():
    with pytest.raises(CheckFailed, match="has version 2 of the protocol"):
        Bitstream.unpack(b"\x02\x00")
    body = BITSTREAM.pack()
    with pytest.raises(CheckFailed, match="needs a newer eigenliquid"):
        Bitstream.unpack(body[:14] + b"\xff\xff" + body[16:])
