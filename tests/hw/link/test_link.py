"""The board top against a second host, which spells out the numbers of docs/protocol.md."""

import itertools
import struct
import zlib
from collections import namedtuple

import numpy as np
import pytest

from campaigns.link_faults import capacity, cases
from eigenliquid.cosim.virtual_board.bridge import Bridge
from eigenliquid.model.contract import memory_map
from eigenliquid.model.kernel import golden
from eigenliquid.model.liquid.random_design import random_samples
from helpers.small_board import fresh_pins

INFO, START, RUN, BEGIN, WRITE, COMMIT, WATCH = range(1, 8)
OK, UNKNOWN_COMMAND, NO_MODEL, WRONG_MODEL, OUT_OF_ORDER, UNDERRUN, BAD_CHECKSUM = range(7)
EMPTY, LOADING, READY, RUNNING = range(4)

MOST_WORDS = 188

Answer = namedtuple("Answer", "accepted key body status state")


def frame(content):
    content += struct.pack("<I", zlib.crc32(content))
    escaped = ([0x7D, byte ^ 0x20] if 0x7C <= byte <= 0x7F else [byte] for byte in content)
    return bytes([0x7E, 0x7E, *itertools.chain(*escaped), 0x7E])


class Host:
    def __init__(self, pins):
        self.bridge, self.tags = Bridge(pins), itertools.count(0x7F7E7D7B)
        self.key, self.previous = cases()["rows"].design.digest()[:16], 0
        self.width = struct.unpack_from("<4H", self.ask(INFO).body)[3]

    def request(self, command, words=(), results=0, address=0):
        self.tag = next(self.tags)
        header = struct.pack("<HHIII", command, results, address, self.previous, self.tag)
        return header + self.key + np.array(words, int).astype("<u2").tobytes()

    def send(self, octets):
        """All that comes back before the board falls silent, less its beats."""
        self.bridge.unsent += octets
        heard = b""
        while not self.bridge.resting:
            heard += self.bridge.advance()
            assert len(heard) < 5000
        return heard.replace(b"\x7f", b"")

    def ask(self, *arguments, **fields):
        *_, escaped, after = self.send(frame(self.request(*arguments, **fields))).split(b"\x7e")
        first, *rest = escaped.split(b"\x7d")
        reply = first + b"".join(bytes([piece[0] ^ 0x20]) + piece[1:] for piece in rest)
        tag, self.previous, key = struct.unpack_from("<II16s", reply)
        assert (after, tag) == (b"", self.tag)
        assert reply[-4:] == struct.pack("<I", zlib.crc32(reply[:-4]))
        return Answer(self.previous, key, reply[24:-6], reply[-6], reply[-5])

    def results(self, answer):
        assert answer.status == OK
        words = (answer.body[at : at + self.width] for at in range(0, len(answer.body), self.width))
        return [int.from_bytes(word, "little", signed=True) for word in words]

    def write_model(self, design):
        """All of a load but its COMMIT, whose checksum is returned."""
        self.key, checksum = design.digest()[:16], 0
        assert self.ask(BEGIN).state == LOADING
        for address, words in memory_map.writes(design, capacity()):
            for at in range(0, len(words), MOST_WORDS):
                assert (
                    self.ask(WRITE, words[at : at + MOST_WORDS], address=address + at).status == OK
                )
            for at, word in enumerate(words, address):
                checksum = (checksum ^ (at << 16 | word)) << 1
                if checksum >> 40:
                    checksum ^= 0x140_0028_0001
        return checksum

    def commit(self, checksum):
        return self.ask(COMMIT, [checksum & 0xFFFF], address=checksum >> 16)


@pytest.fixture
def host():
    return Host(fresh_pins())


def job(name="rows", number=1):
    """Input words and result words."""
    vectors = cases()[name].jobs[number]
    return vectors.raw.values.ravel().tolist(), vectors.expected.words().ravel().tolist()


def test_info_gives_the_versions_the_capacity_and_the_model(host):
    host.key = bytes(16)
    answer = host.ask(INFO)
    version, layout, payload, width, *sizes = struct.unpack_from("<11HI4HI", answer.body)
    assert (version, layout, payload, width) == (1, 3, MOST_WORDS, 3)
    assert sizes == [3, 3, 1, 3, 2, 3, 4, 160, 80, 1, 1, 0, 16]
    assert answer.body[38:] == bytes(28) + b"\x01\0"  # one layer
    assert answer[1:] == (cases()["rows"].design.digest()[:16], answer.body, OK, READY)


def test_samples_and_results_can_be_cut_anywhere(host):
    words, expected = job()
    assert min(expected) < 0
    first = host.ask(START, words[:1])
    assert (first.state, first.accepted) == (RUNNING, host.tag)
    got = host.results(host.ask(RUN, words[1:3], results=3))
    host.ask(INFO)
    got += host.results(host.ask(RUN, results=len(expected) // 2 - 3))
    got += host.results(host.ask(RUN, words[3:], results=len(expected) // 2))
    assert got == expected


def test_start_drops_what_an_earlier_host_left(host):
    words, expected = job()
    host.ask(START, [1, 2, 3])
    assert host.results(host.ask(START, words, len(expected))) == expected


def test_the_longest_payload_is_served_and_a_longer_one_is_ignored(host):
    design = cases()["rows"].design
    raw = random_samples(np.random.default_rng(0), design, MOST_WORDS // 2)
    raw.values[::2] = 0x7C7D, 0x7E7F
    words, expected = raw.values.ravel().tolist(), golden.decide(design, raw).words().ravel()
    for extra in (1, 64, 300):
        assert host.send(frame(host.request(START, words + [0] * extra))) == b""
    assert host.results(host.ask(START, words, len(expected))) == expected.tolist()


def test_a_damaged_request_has_no_effect_and_no_reply(host):
    request = host.request(BEGIN)
    whole = frame(request)
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(2, 42)]
    for octets in [*flipped, frame(request[:-2]), frame(request + b"x"), frame(b""), whole[:20]]:
        assert host.send(octets) == b""
    assert host.ask(INFO).state == READY


@pytest.mark.slow
@pytest.mark.parametrize("command", [0, WATCH, 8 + BEGIN, 0x100 + BEGIN, 0x8000 + START])
def test_an_unknown_command_is_refused(host, command):
    assert host.ask(command, [1, 2], 5)[2:] == (b"", UNKNOWN_COMMAND, READY)


def test_every_byte_of_the_key_counts(host):
    right = host.key
    for at in range(16):
        host.key = right[:at] + bytes([right[at] ^ 0x10]) + right[at + 1 :]
        assert host.ask(START, [1, 2], 5)[1:] == (right, b"", WRONG_MODEL, READY)


def test_a_request_that_is_repeated_or_follows_a_gap_is_refused(host):
    assert host.ask(RUN).status == OUT_OF_ORDER
    started = host.ask(START).accepted
    ran = host.ask(RUN, [1]).accepted
    for previous in (started, *(ran ^ 1 << bit for bit in (0, 8, 16, 24))):
        host.previous = previous
        answer = host.ask(RUN, [1])
        assert (answer.status, answer.accepted) == (OUT_OF_ORDER, ran)
    assert host.ask(RUN, [1]).status == OK


def test_a_request_that_was_cut_off_cannot_be_continued(host):
    host.send(frame(host.request(START, [1, 2], 5)) + b"\x7e")
    assert host.ask(INFO)[::4] == (host.tag - 1, READY)
    assert host.ask(RUN, results=1).status == OUT_OF_ORDER


def test_asking_for_results_that_are_not_due_ends_in_an_error(host):
    words, expected = job()
    answer = host.ask(START, words, len(expected) + 1)
    assert (answer.status, answer.state) == (UNDERRUN, READY)


def test_a_whole_model_cannot_be_written_to(host):
    host.ask(START)
    assert host.ask(WRITE, [0xFFFF] * MOST_WORDS).status == OUT_OF_ORDER
    assert host.commit(0).status == OUT_OF_ORDER
    words, expected = job()
    assert host.results(host.ask(START, words, len(expected))) == expected


def test_there_is_no_class_until_a_load_is_committed(host):
    old_key = host.key
    checksum = host.write_model(cases()["stream"].design)
    words, expected = job("stream")
    for key in (old_key, host.key):
        host.key = key
        for command in (START, RUN):
            assert host.ask(command, words, len(expected))[2:] == (b"", NO_MODEL, LOADING)
    assert host.commit(checksum)[1:] == (host.key, b"", OK, READY)
    assert host.results(host.ask(START, words, len(expected))) == expected


def test_a_wrong_checksum_leaves_no_model(host):
    checksum = host.write_model(cases()["stream"].design)
    assert host.commit(checksum ^ 1 << 20)[3:] == (BAD_CHECKSUM, EMPTY)
    assert host.commit(checksum).status == OUT_OF_ORDER
    assert host.ask(START).status == NO_MODEL
