"""Mutants of the bus wrappers. The bench is both the master and the core, and does anything."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from random import Random
from types import SimpleNamespace
from typing import Any, Literal

from amaranth import ClockSignal, DomainRenamer, Module
from amaranth.lib.wiring import In, Out

from eigenliquid.cosim.verify.formal.buses import AnyCore
from eigenliquid.cosim.verify.mutants.dialogues import (
    Exposed,
    Fate,
    Stepper,
    Wrong,
    expect,
    ports_of,
)
from eigenliquid.cosim.verify.mutants.planting import Block
from eigenliquid.hw.bus.axi_lite import AxiLiteCore
from eigenliquid.hw.bus.axi_stream import ReloadableStreamCore
from eigenliquid.hw.bus.model_packet import model_packet
from eigenliquid.hw.bus.registers import LESSON_AT, Register
from eigenliquid.hw.bus.wishbone import WishboneCore
from eigenliquid.model.contract.protocol import lesson_word

ACCESSES, PACKETS = 1200, 150
_IDENTITY = 0x9E3779B9
_RESULT_BITS, _ADDRESSES, _WORDS = 40, 1 << 24, 1 << 16
_PATIENCE = 40  # clocks
_CLOCKS_PER_WRITE = 4


@dataclass(frozen=True)
class BusTarget:
    bus: Literal["wishbone", "axi-lite", "axi-stream"]

    @property
    def blocks(self) -> dict[str, tuple[str, ...]]:
        return {"buses": ("bus",)}

    def fates(self, blocks: Mapping[str, Block], seed: int) -> Iterator[Fate]:
        m, core, (wrapper, dialogue) = Module(), AnyCore(), _BUSES[self.bus]
        bus = wrapper(core, identity=_IDENTITY)
        given = ports_of(bus, In) | ports_of(core, Out, "core_")
        if "aclk" in given:
            m.d.comb += given.pop("aclk").eq(ClockSignal())
            m.submodules.bus = DomainRenamer("axi")(bus)
        else:
            m.submodules.bus = bus
        seen = ports_of(bus, Out) | ports_of(core, In, "core_")
        return Exposed(m, given, seen).fates(dialogue, blocks, seed)


class _Core:
    """Steps a wrapper, and notes what it does to the core."""

    def __init__(self, stepper: Stepper) -> None:
        self._stepper, self._since_write = stepper, _CLOCKS_PER_WRITE
        self.done: list[tuple[Any, ...]] = []

    def step(self, **given: int) -> SimpleNamespace:
        seen, now = self._stepper.step(**given), self._stepper.given
        self._since_write += 1
        if seen.core_write_valid:
            expect(self._since_write >= _CLOCKS_PER_WRITE, "words of a model come too fast")
            expect(seen.core_restart, "a core that runs is written to")
            self.done.append(("write", seen.core_write_address, seen.core_write_data))
            self._since_write = 0
        if seen.core_frames_valid and now["core_frames_ready"] and not seen.core_restart:
            self.done.append(("input", seen.core_frames_payload))
        if seen.core_results_ready and now["core_results_valid"]:
            self.done.append(("result",))
        return seen


Access = Callable[[Stepper, _Core, int, int | None], int]  # reads, or writes a value


def _wishbone(stepper: Stepper, core: _Core, register: int, value: int | None) -> int:
    noise = stepper.rng.getrandbits
    while stepper.chance(0.3):
        strobe = noise(1)
        idle = {"wb_cyc_i": noise(1) & ~strobe, "wb_stb_i": strobe, "wb_we_i": noise(1)}
        seen = core.step(**idle, wb_adr_i=noise(3), wb_dat_i=noise(32))
        expect(not (seen.wb_ack_o or seen.wb_dat_o), "it answers unasked")
    writes = value is not None
    stepper.given |= {"wb_cyc_i": 1, "wb_stb_i": 1, "wb_we_i": writes, "wb_adr_i": register}
    stepper.given["wb_dat_i"] = noise(32) if value is None else value
    for left in reversed(range(4 if writes and register == Register.LOAD_DATA else 2)):
        seen = core.step()
        expect(seen.wb_ack_o == (not left), "it acknowledges in the wrong clock")
        expect(not (seen.wb_dat_o and (left or writes)), "its data is not zero")
    stepper.given["wb_cyc_i"] = 0
    return int(seen.wb_dat_o)


def _axi_lite(stepper: Stepper, core: _Core, register: int, value: int | None) -> int:
    if stepper.chance(0.1):  # a write of some bytes is refused, and one of none is ignored
        strobes, noise = stepper.rng.randrange(15), stepper.rng.getrandbits(32)
        refused = _axi_transfer(stepper, core, register, noise, strobes).s_axi_bresp
        expect(refused == 2 * bool(strobes), "a partial write gets the wrong response")
    seen = _axi_transfer(stepper, core, register, value, 15)
    expect(not (seen.s_axi_rresp if value is None else seen.s_axi_bresp), "an access is refused")
    return int(seen.s_axi_rdata)


def _axi_transfer(
    stepper: Stepper, core: _Core, register: int, value: int | None, strobes: int
) -> SimpleNamespace:
    """Each channel comes when it likes, and carries noise until then."""
    noise, given = stepper.rng.getrandbits, stepper.given
    payloads = {"aw": {"awaddr": 4 * register}, "ar": {"araddr": 4 * register}}
    payloads["w"] = {"wdata": value or 0, "wstrb": strobes}
    left, answer, other = ({"ar"}, "r", "b") if value is None else ({"aw", "w"}, "b", "r")
    offered = False
    for _ in range(_PATIENCE):
        for channel, payload in payloads.items():
            valid = channel in left and (given[f"s_axi_{channel}valid"] or stepper.chance(0.7))
            given[f"s_axi_{channel}valid"] = valid
            given |= {f"s_axi_{k}": v if valid else noise(32) for k, v in payload.items()}
        seen = vars(core.step(aresetn=1, s_axi_bready=noise(1), s_axi_rready=noise(1)))
        is_answered = seen[f"s_axi_{answer}valid"]
        expect(not (seen[f"s_axi_{other}valid"] or (is_answered and left)), "it answers unasked")
        expect(is_answered or not offered, "an answer does not wait")
        if (offered := is_answered) and given[f"s_axi_{answer}ready"]:
            return SimpleNamespace(**seen)
        left -= {name for name in left if given[f"s_axi_{name}valid"] & seen[f"s_axi_{name}ready"]}
    raise Wrong("an access hangs")


def _before_a_carry(rng: Random, bits: int) -> int:
    """Any number, but often one that a count soon carries from, up to any bit."""
    return rng.getrandbits(bits) | ((1 << rng.randrange(bits)) - 1 & ~1) * rng.getrandbits(1)


def _registers(access: Access, stepper: Stepper, length: int) -> None:
    """Random accesses, against the registers as docs/integration.md gives them."""
    rng, core = stepper.rng, _Core(stepper)
    control = address = fault = 0
    waiting: int | None = None  # an input word
    due: list[tuple[Any, ...]] = []
    for _ in range(ACCESSES * length):
        valid, idle, last = (rng.getrandbits(1) for _ in range(3))
        result = rng.getrandbits(_RESULT_BITS) - (1 << _RESULT_BITS - 1)
        stepper.given |= {"core_results_valid": valid, "core_idle": idle, "core_frames_ready": 0}
        stepper.given["core_results_payload"] = last << _RESULT_BITS | result % 2**_RESULT_BITS
        restart, register = (
            control & 1,
            rng.choice([*Register, Register.STATUS, Register.LOAD_DATA]),
        )
        room, offers = waiting is None and not restart, valid and not restart
        if stepper.chance(0.5):
            status = (room, offers, offers and last, idle and waiting is None, fault)
            wanted = {
                Register.ID: _IDENTITY,
                Register.CONTROL: control,
                Register.STATUS: sum(bool(bit) << at for at, bit in enumerate(status)),
                Register.RESULT_HIGH: result >> 32 if offers else 0,
                Register.RESULT: result if offers else 0,
                Register.LOAD_ADDRESS: address,
            }.get(register, 0)
            read = access(stepper, core, register, None)
            expect(read == wanted % 2**32, f"{register.name} reads wrong")
            if register == Register.RESULT:
                fault |= not offers
                due += [("result",)] * offers
        else:
            value = _before_a_carry(rng, 32)
            access(stepper, core, register, value)
            if register == Register.CONTROL:
                control = value >> LESSON_AT << LESSON_AT | value & 1
                fault, waiting = (0, None) if value & 1 else (fault, waiting)
            elif register == Register.INPUT:
                fault, waiting = (fault, value % _WORDS) if room else (1, waiting)
            elif register == Register.LOAD_ADDRESS:
                address = value % _ADDRESSES
            elif register == Register.LOAD_DATA:
                due += [("write", address, value % _WORDS)] * restart
                fault, address = fault | (not restart), (address + restart) % _ADDRESSES
        if stepper.chance(0.3):
            seen = core.step(core_frames_ready=1)
            held = seen.core_lesson << LESSON_AT | seen.core_restart
            expect((held, seen.irq) == (control, valid and not held & 1), "a line is wrong")
            due, waiting = due + [("input", waiting)] * (waiting is not None), None
        expect(core.done == due, "the core is handed the wrong words")
        core.done, due = [], []


def _packets(rng: Random, count: int) -> Iterator[tuple[bool, list[int], int | None]]:
    """Whether each is for this core, the lengths of its runs, and the word at which it is cut."""
    for bit in range(16):  # a run that would end early if this bit of its length were lost
        yield True, [2 + (1 << bit)], min(6 + (1 << bit), _PATIENCE)
    for _ in range(count):
        sizes = rng.choices([1, 2, 3, 17], k=rng.randrange(3))
        cut = rng.randint(1, 2 + sum(3 + size for size in sizes))
        yield rng.random() < 0.7, sizes, cut if rng.random() < 0.3 else None


def _streams(stepper: Stepper, length: int) -> None:
    """Packets that are whole, cut short or another core's, with noise on all other ports."""
    rng, core, whole = stepper.rng, _Core(stepper), True
    stepper.given["aresetn"] = 1
    for is_ours, sizes, cut in _packets(rng, PACKETS * length):
        runs = [(_before_a_carry(rng, 24), rng.choices(range(_WORDS), k=size)) for size in sizes]
        packet = model_packet(_IDENTITY ^ (not is_ours) << rng.randrange(32), runs)[:cut]
        is_cut = cut is not None
        for at, word in enumerate(packet):
            _offer(stepper, core, word, at == len(packet) - 1)
        for _ in range(_CLOCKS_PER_WRITE):
            seen = _clock_streams(stepper, core, s_axis_model_tvalid=0)
        whole = not is_cut if is_ours and len(packet) > 2 else whole
        due = [
            ("write", a % _ADDRESSES, w) for s, ws in runs for a, w in enumerate(ws, s)
        ] * is_ours
        written, core.done = [each for each in core.done if each[0] == "write"], []
        expect(written == (due[: len(written)] if is_cut else due), "the wrong words are written")
        state = (seen.model_ready, seen.core_restart, seen.model_error)
        expect(state == (whole, not whole, is_cut or not is_ours), "a load ends in the wrong state")
        if stepper.chance(0.2):
            if stepper.chance(0.5):  # the reset must end this packet
                _offer(stepper, core, _IDENTITY % _WORDS, last=False)
                stepper.given["s_axis_model_tvalid"] = 0
            seen = core.step(aresetn=0, core_results_valid=1)
            ports = (seen.m_axis_tvalid, seen.s_axis_tready, seen.s_axis_model_tready)
            expect(not any(ports), "a stream moves during a reset")
            stepper.given["aresetn"] = 1


def _offer(stepper: Stepper, core: _Core, word: int, last: bool) -> None:
    """The core is busy for a while, and then stays idle."""
    busy_for, given = stepper.rng.randrange(12), stepper.given
    given |= {"s_axis_model_tvalid": 0, "s_axis_model_tdata": ~word, "s_axis_model_tlast": not last}
    for _ in range(stepper.rng.choice([0, 0, 1, 6])):
        _clock_streams(stepper, core)
    given |= {"s_axis_model_tvalid": 1, "s_axis_model_tdata": word, "s_axis_model_tlast": last}
    was_held = None
    for clock in range(_PATIENCE):
        seen = _clock_streams(stepper, core, core_idle=clock >= busy_for)
        is_early = was_held == 0 and seen.core_restart and clock < busy_for + _CLOCKS_PER_WRITE
        expect(not is_early, "a sample is cut short by a load")
        was_held = seen.core_restart
        if seen.s_axis_model_tready:
            given["core_idle"] = 0
            return
    raise Wrong("a load hangs")


def _clock_streams(stepper: Stepper, core: _Core, **given: int) -> SimpleNamespace:
    names = ("s_axis_tdata", "core_results_payload", "teach_task", "teach_class")
    noise = {name: stepper.rng.getrandbits(_RESULT_BITS + 1) for name in names}
    lines = ("s_axis_tvalid", "m_axis_tready", "core_frames_ready", "core_results_valid", "teach")
    noise |= {name: stepper.rng.getrandbits(1) for name in lines}
    seen, now = core.step(**noise, **given), SimpleNamespace(**noise)
    last, data = divmod(now.core_results_payload, 1 << _RESULT_BITS)
    wanted = {
        "core_frames_payload": now.s_axis_tdata % _WORDS,
        "core_frames_valid": now.s_axis_tvalid & seen.model_ready,
        "s_axis_tready": now.core_frames_ready & seen.model_ready,
        "m_axis_tdata": (data - (data >> _RESULT_BITS - 1 << _RESULT_BITS)) % 2**64,
        "m_axis_tlast": last,
        "m_axis_tvalid": now.core_results_valid,
        "core_results_ready": now.m_axis_tready,
        "core_lesson": lesson_word(
            teach=now.teach, task=now.teach_task % 64, index=now.teach_class % 256
        ),
    }
    expect(wanted.items() <= vars(seen).items(), "a stream does not pass through")
    return seen


_BUSES: dict[str, tuple[Any, Callable[[Stepper, int], None]]] = {
    "wishbone": (WishboneCore, partial(_registers, _wishbone)),
    "axi-lite": (AxiLiteCore, partial(_registers, _axi_lite)),
    "axi-stream": (ReloadableStreamCore, _streams),
}
