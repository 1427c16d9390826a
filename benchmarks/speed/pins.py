"""`cosim --sensor`: speech from a microphone's pins through the usual stack, in CPU time.

The weights are random and the liquids never sleep. The time is extrapolated from two shorter runs,
once the simulator has been compiled.
"""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
from common import Row, best_time
from detecting import RATE, STACK, keyword_model

from eigenliquid.boards import Target
from eigenliquid.cosim.sensors.cosimulation import cosimulate_sensor
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.evaluation.detection import window_and_hop

SECONDS, MINUTE = 12, 60


def measure(data: Path) -> Iterator[Row]:
    takes = sorted((data / "speech").glob("*/*"))[:5]
    speech = np.concatenate([soundfile.read(take, dtype="int16")[0] for take in takes])
    plan = Target("icebreaker", sensor="inmp441").standalone(keyword_model(**STACK))
    windows = Samples.of_log(np.resize(speech, (SECONDS * RATE, 1)), *window_and_hop(plan.design))

    def cpu_time(seconds: float) -> float:
        def play() -> None:
            raw = replace(windows, is_encoded=True)
            cosimulate_sensor(plan, raw, "native", seconds=seconds).check()

        return best_time(play, rounds=1, clock=lambda: sum(os.times()[:4]))

    cpu_time(1)  # compiles the simulator
    short, long = cpu_time(2), cpu_time(SECONDS)
    work = f"A minute of sound from the pins, a stack at {plan.clock.mhz:g} MHz"
    yield Row(
        work, short + (long - short) * (MINUTE - 2) / (SECONDS - 2), "Real time", MINUTE, reach=1
    )
