import json

import pytest
from amaranth import Module
from amaranth.back import verilog
from amaranth.lib import wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out
from cocotb_tools.runner import get_runner

from campaigns.link_faults import cases
from eigenliquid.hw import BoardTop, Capacity
from eigenliquid.hw.link.uart import Receiver, Transmitter
from eigenliquid.model.contract.messages import Reply, Request, unescaped
from eigenliquid.model.contract.protocol import FLAG, HEARTBEAT, Command, model_key, result_bytes
from helpers.core_bench import simulate
from helpers.tools import require


class Echo(wiring.Component):
    rx: In(1, init=1)
    tx: Out(1, init=1)

    def __init__(self, divisor):
        self.receiver, self.transmitter = Receiver(divisor=divisor), Transmitter(divisor=divisor)
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        m.submodules += [self.receiver, self.transmitter, queue := SyncFIFO(width=8, depth=16)]
        wiring.connect(m, queue.r_stream, self.transmitter.octets)
        m.d.comb += [
            self.receiver.rx.eq(self.rx),
            queue.w_en.eq(self.receiver.octets.valid),
            queue.w_data.eq(self.receiver.octets.payload),
            self.tx.eq(self.transmitter.tx),
        ]
        return m


def with_independent_uart(component, folder, sent, bit_times, listen_clocks):
    """What cocotbext-uart hears at each of its own bit times, which are in clocks."""
    require("iverilog")
    (folder / "top.v").write_text(verilog.convert(component, emit_src=False))
    exchanges = [(sent.hex(), bit_clocks, listen_clocks) for bit_clocks in bit_times]
    (folder / "exchanges.json").write_text(json.dumps(exchanges))
    runner = get_runner("icarus")
    runner.build(
        sources=[folder / "top.v"],
        hdl_toplevel="top",
        build_dir=folder,
        build_args=["-g2005"],
        timescale=("1ns", "1ns"),
    )
    runner.test("helpers.uart_bench", "top", extra_env={"COCOTB_REWRITE_ASSERTION_FILES": ""})
    return [bytes.fromhex(text) for text in json.loads((folder / "received.json").read_text())]


@pytest.mark.slow
@pytest.mark.parametrize(("divisor", "stride"), [(12, 1), (25, 15), (48, 15)])
def test_two_percent_of_baud_error_is_borne_and_a_wrong_divider_is_seen(tmp_path, divisor, stride):
    sent = bytes(range(0, 256, stride))
    bit_times = [divisor / 1.02, divisor / 0.98, divisor * 1.08]
    fast, slow, wrong = with_independent_uart(
        Echo(divisor), tmp_path, sent, bit_times, 100 * divisor
    )
    assert fast == slow == sent
    assert wrong != sent


@pytest.mark.slow
def test_the_board_top_answers_an_independent_uart_at_two_percent(tmp_path):
    case = cases()["rows"]
    job, capacity = case.jobs[2], Capacity.of(case.design)
    expected = job.expected.words().ravel().tolist()
    payload = job.raw.values.astype("<i2").tobytes()
    request = Request(Command.START, model_key(case.design), payload, len(expected))
    sent = request.encode(previous=bytes(4), tag=b"\x7c\x7d\x7e\x7f")

    top = BoardTop(capacity, case.design, divisor=12)
    for heard in with_independent_uart(top, tmp_path, sent, [12 / 1.02, 12 / 0.98], 10_000):
        _, frame, _ = heard.replace(bytes([HEARTBEAT]), b"").split(bytes([FLAG]))
        width = result_bytes(capacity)
        words = (word.to_bytes(width, "little", signed=True) for word in expected)
        assert Reply.decode(unescaped(frame)).body == b"".join(words)


@pytest.mark.parametrize("divisor", [4, 5, 12, 48])
def test_a_bit_lasts_exactly_the_divisor(divisor):
    transmitter, levels = Transmitter(divisor=divisor), []

    async def bench(ctx):
        ctx.set(transmitter.octets.valid, 1)
        ctx.set(transmitter.octets.payload, 0x55)
        for _ in range(24 * divisor):
            await ctx.tick()
            levels.append(str(ctx.get(transmitter.tx)))

    simulate(transmitter, bench)
    assert "".join(levels).lstrip("1").startswith(("0" * divisor + "1" * divisor) * 10)


def test_a_glitch_and_a_break_give_no_byte():
    receiver, received = Receiver(divisor=8), []
    glitch, line_break = "00" + "1" * 12, "0" * 200 + "1" * 8
    letter = "".join(bit * 8 for bit in f"1{ord('K'):08b}0"[::-1])

    async def bench(ctx):
        for level in "11" + glitch + line_break + glitch + letter + "1" * 100:
            ctx.set(receiver.rx, int(level))
            await ctx.tick()
            if ctx.get(receiver.octets.valid):
                received.append(ctx.get(receiver.octets.payload))

    simulate(receiver, bench)
    assert bytes(received) == b"K"
