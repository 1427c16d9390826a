"""Mutants of the link's monitor, which hears made-up readings and results, at times too many."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain

from amaranth import Module
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.cosim.verify.mutants.dialogues import Exposed, Fate, Stepper, expect, ports_of
from eigenliquid.cosim.verify.mutants.planting import Block
from eigenliquid.hw.arithmetic import stage
from eigenliquid.hw.link.monitor import Monitor
from eigenliquid.hw.link.tap import Tap
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.contract.listener import Listener, StreamFlag, result_pieces
from eigenliquid.model.contract.outputs import ERROR
from eigenliquid.model.contract.protocol import result_bytes
from eigenliquid.model.contract.sensors import find_sensor

SCENES = 8
_SCENE_CLOCKS, _CALM_CLOCKS, _PERIOD = 3000, 1500, 700
_CHANNELS, _PINS, _SPARE = 3, 9, range(64, 230)
_BYTE_CLOCKS = 10
_TROUBLES = ("none", "flood", "paused", "overrun", "none", "disabled", "results", "paused")


@dataclass(frozen=True)
class MonitorTarget:
    capacity: Capacity

    @property
    def blocks(self) -> dict[str, tuple[str, ...]]:
        return {"monitor": ("monitor", "tap")}

    def fates(self, blocks: Mapping[str, Block], seed: int) -> Iterator[Fate]:
        setup, m = find_sensor("lis3dh").own_words(), Module()
        listener = Listener.of(setup, clock_hz=12e6, divisor=12, outputs=[ERROR] * _PINS)
        m.submodules.monitor = monitor = Monitor(listener, self.capacity, _SPARE)
        m.submodules.tap = tap = Tap(_CHANNELS, self.capacity)
        wiring.connect(m, tap.tapped, monitor.tapped)
        m.submodules.ram = ram = memory.Memory(shape=16, depth=256, init=[])
        writer, reader, port = ram.write_port(), ram.read_port(), monitor.ram
        m.d.comb += [
            writer.en.eq(port.writes),
            writer.addr.eq(port.write_at),
            writer.data.eq(port.written),
            reader.addr.eq(stage(m, port.read_at, "read_at")),
            port.fetched.eq(stage(m, reader.data, "fetched")),
        ]
        own = ports_of(monitor, In).items()
        given = {name: each for name, each in own if not name.startswith(("ram", "tapped"))}

        def dialogue(stepper: Stepper, length: int) -> None:
            play = _Play(stepper, self.capacity, listener.trailer_bytes)
            for scene in range(SCENES * length):
                play.scene(_TROUBLES[scene % len(_TROUBLES)])

        return Exposed(
            m, given | ports_of(tap, In), ports_of(monitor, Out) | ports_of(tap, Out)
        ).fates(dialogue, blocks, seed)


class _Play:
    """Is the sensor, the core, the encoder and the host. Nothing may be lost and not flagged."""

    def __init__(self, stepper: Stepper, capacity: Capacity, trailer: int) -> None:
        self._stepper, self._capacity, self._trailer = stepper, capacity, trailer
        self._pieces = result_pieces(result_bytes(capacity))
        self._words: list[int] = []  # that have passed, and that the host must get in order
        self._results: list[list[int]] = []
        self._next: int | None = 0  # of those words, or None after a loss
        self._resumed = self._owed = self._channel = self._rest = self._told = 0
        self._result: list[int] = []
        self._packet: list[tuple[int, int]] = []  # bytes, each with its clock
        self._given: list[dict[str, int]] = []  # in each clock
        self._number: int | None = None
        self._seen = StreamFlag(0)

    def scene(self, trouble: str) -> None:
        """Readings and a result, some trouble, and then calm in which all must come out."""
        rng, given = self._stepper.rng, self._stepper.given
        start = rng.randrange(20, 1200)
        troubled = range(
            start, start + {"overrun": 1, "flood": 900}.get(trouble, rng.choice([30, 900]))
        )
        core: Iterator[dict[str, int]]
        core = chain(*(self._core() for _ in range(3 if trouble == "results" else 1)))
        is_first, self._seen = not self._words, StreamFlag(0)
        for clock in range(_SCENE_CLOCKS + _CALM_CLOCKS):
            now = trouble if clock in troubled else ""
            paused = now == "paused" or bool(given["paused"] and self._channel)
            core = iter(()) if paused else core
            self._owed += _CHANNELS * (
                clock % (12 if now == "flood" else 150) == 9 and clock < _SCENE_CLOCKS
            )
            given |= {"paused": paused, "overrun": now == "overrun", "enabled": now != "disabled"}
            given |= {"period": clock % _PERIOD == 0, "status": 2 * rng.getrandbits(15)}
            given |= {"pins": rng.getrandbits(_PINS), "results_valid": 0, **next(core, {})}
            self._clock()
        lost = self._seen & (StreamFlag.READINGS_LOST | StreamFlag.RESULT_LOST)
        expect(is_first or trouble not in ("none", "paused") or not lost, "a loss for no reason")
        expect(trouble != "overrun" or StreamFlag.READINGS_LOST in lost, "an overrun is not told")
        expect(self._next == len(self._words), "readings never come")
        is_excused = StreamFlag.RESULT_LOST in lost or trouble in ("paused", "disabled")
        expect(is_excused or not self._results, "a result never comes")
        self._results = []

    def _core(self) -> Iterator[dict[str, int]]:
        """Each word holds for a clock after it is taken."""
        rng, capacity, bits = self._stepper.rng, self._capacity, self._capacity.result_bits
        longest = capacity.tasks * (capacity.classes + 2) + 1
        words = [rng.getrandbits(bits) for _ in range(rng.choice([5, longest, longest]))]
        signed = (word - (word >> bits - 1 << bits) for word in words)
        self._results.append([w >> 16 * k & 0xFFFF for w in signed for k in range(self._pieces)])
        for at, word in enumerate(words, 1):
            yield from [{}] * rng.choice([0, 1, 9])
            for piece in range(1, self._pieces + 1):
                payload = (at == len(words)) << bits | word
                yield {"results_valid": piece < self._pieces, "results_payload": payload}

    def _clock(self) -> None:
        stepper, given, self._rest = self._stepper, self._stepper.given, self._rest - 1
        offers, word = self._owed > 0 and stepper.chance(0.8), stepper.rng.getrandbits(16)
        is_ready, takes = self._rest <= 0 and stepper.chance(0.7), stepper.chance(0.9)
        seen = stepper.step(
            arriving_valid=offers, arriving_payload=word, leaving_ready=takes, octets_ready=is_ready
        )
        passes = offers and seen.arriving_ready
        expect(passes == (seen.leaving_valid and takes), "a reading is lost or made up")
        expect(
            (seen.leaving_payload, seen.tapped_between) == (word, not self._channel),
            "a port is wrong",
        )
        if passes:
            self._words.append(word)
            self._owed, self._channel = self._owed - 1, (self._channel + 1) % _CHANNELS
        if given["paused"]:
            self._resumed = len(self._words)
        if is_ready and seen.octets_valid:
            self._packet.append((seen.octets_payload, len(self._given)))
            self._rest = _BYTE_CLOCKS
        self._given.append(dict(given))
        if not given["enabled"]:
            self._packet, self._number, self._result, self._told = [], None, [], len(self._given)
        expect(len(self._given) - self._told < 2 * _PERIOD, "the stream stops")
        if seen.finish and not given["done"]:
            self._receive()
        given["done"] = seen.finish and not given["done"]

    def _receive(self) -> None:
        packet, self._packet = self._packet, []
        expect(len(packet) >= self._trailer, "a packet is too short")
        body, trailer = packet[: -self._trailer], packet[-self._trailer :]
        (number, _), (bits, told), *levels = trailer
        for place, (octet, clock) in enumerate(levels):
            whole = self._given[clock]["pins"] << 16 | self._given[clock]["status"]
            expect(octet == whole >> 8 * place & 0xFF, "the status or the pins are wrong")
        flags, since = StreamFlag(bits), self._given[self._told : told]
        if self._number is not None:
            expect(number == (self._number + 1) % 256, "a packet has the wrong number")
            for flag, name in ((StreamFlag.PERIOD, "period"), (StreamFlag.AFRESH, "paused")):
                expect((flag in flags) == any(each[name] for each in since), "a flag is wrong")
        expect(flags < 2 * max(StreamFlag) and len(body) % 2 == 0, "a packet is malformed")
        self._number, self._told, self._seen = number, told, self._seen | flags
        words = [low | high << 8 for (low, _), (high, _) in zip(body[::2], body[1::2], strict=True)]
        self._receive_result(words if StreamFlag.RESULT in flags else [], flags)
        if StreamFlag.READINGS_LOST in flags:
            self._next = None
        elif StreamFlag.AFRESH in flags:
            self._next = self._resumed
        elif words and StreamFlag.RESULT not in flags:
            places = range(0, len(self._words), _CHANNELS) if self._next is None else [self._next]
            found = [at for at in places if self._words[at : at + len(words)] == words]
            expect(found and len(words) % _CHANNELS == 0, "the readings are wrong")
            self._next = found[0] + len(words)

    def _receive_result(self, words: list[int], flags: StreamFlag) -> None:
        self._result += words
        if StreamFlag.UNFINISHED not in flags:
            if self._result and StreamFlag.AFRESH not in flags:
                expect(self._result in self._results, "a result is wrong")
                self._results.remove(self._result)
            self._result = []
