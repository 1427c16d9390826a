"""Samples per second through the UART, beside the core's own rate.

    python benchmarks/link_rate.py [MODEL DATA] [--lanes 2] [--clock 48]

The driver runs the board top in simulated time at 1,000,000 baud, by default on Iris. The host is
taken to be instant, and its USB bridge to hold each reply for 1 ms or for 16 ms.
"""

from contextlib import closing

import click
from sklearn.datasets import load_iris

from campaigns.simulated_line import SimulatedLine
from eigenliquid.boards import Connection
from eigenliquid.cosim.virtual_board.pins import CompiledPins
from eigenliquid.hw import Capacity, cycles_per_sample
from eigenliquid.model import LiquidClassifier, load_model
from eigenliquid.model.data.arrays import as_samples


@click.command(help=__doc__)
@click.argument("model_and_data", nargs=2, required=False)
@click.option("--lanes", default=2)
@click.option("--clock", default=48, help="MHz.")
def main(model_and_data: tuple[str, str] | None, lanes: int, clock: int) -> None:
    if model_and_data:
        model = load_model(model_and_data[0])
        design, raw = model.design, model.read(model_and_data[1])
    else:
        X, y = load_iris(return_X_y=True)
        design = LiquidClassifier(random_state=0).fit(X, y).design_
        raw = as_samples(X).encoded(design)

    capacity = Capacity.of(design, lanes=lanes)
    cycles = sum(cycles_per_sample(design, capacity, frames) for frames in raw.lengths.tolist())
    print(f"The core alone: {len(raw) * clock * 1e6 / cycles:,.0f} samples/s")
    with closing(CompiledPins.hosted(capacity, design, divisor=clock)) as pins:
        for latency_ms in (1, 16):
            pins.restart()
            with SimulatedLine(pins, latency=latency_ms / 1000).plugged_in() as line:
                Connection("simulated").decide(design, raw)
            sent, received = (wire.carried / len(raw) for wire in (line.to_board, line.to_host))
            print(
                f"Through a bridge of {latency_ms} ms: {len(raw) / line.now:,.0f} samples/s, "
                f"with {sent:.1f} bytes sent and {received:.1f} received for each"
            )


if __name__ == "__main__":
    main()
