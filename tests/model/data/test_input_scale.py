"""Data in other units is refused, and data that is only unusual is not."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from eigenliquid.model import InputError
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.data.samples.input_scale import check_scales
from eigenliquid.model.data.signals.windows import Spans
from eigenliquid.model.kernel.front_end import frames_of
from eigenliquid.model.stages.front_end import FrontEnd
from eigenliquid.model.training.bands import design_bank, even_edges
from eigenliquid.model.training.scaling import fit_encoder, fit_scaler

RNG = np.random.default_rng(0)
COUNTS = RNG.normal([0, 0, 16384, 0, 0, 0], [4000] * 3 + [9000] * 3, (2048, 6)).round()
RESTING = RNG.normal([30, -80, 16384, 2, -3, 1], 20, (200, 6)).round()
UNITS = np.repeat([16384, 131], 3)  # counts for a g, and for a degree a second
SHAKING = RNG.normal(0, 600, (2048, 1)).round()
MACHINE = RNG.normal([50, 5, 1500], [2, 0.3, 20], (500, 3))


def checker(values, kind, *, anomalies=False, bank=None):
    """`check_scales`, for the input stages that training fits to these values."""
    samples = Samples.of_rows(values) if kind == "table" else Samples.of_log(values, 256, 256)
    encoder = fit_encoder(samples)
    raw = replace(samples, values=encoder.encode(values))
    frames = frames_of(FrontEnd(encoder=encoder, bank=bank), 0, raw)
    design = SimpleNamespace(
        encoder=encoder,
        scaler=fit_scaler(frames, [0])[0],
        bank=bank,
        stride=bank and bank.stride,
        channels=values.shape[1],
        frame_words=frames.values.shape[1],
        prototypes=anomalies or None,
    )
    schema = SimpleNamespace(kind=kind, is_sound=False, with_role=lambda role: [])

    def check(*files):
        names = [*(f"{at}.csv" for at in range(len(files) - 1)), "new.csv"]
        spans = Spans.of_lengths([*map(len, files)])
        check_scales(design, schema, np.vstack(files), spans, names)

    return check


@pytest.mark.parametrize("anomalies", [False, True])
@pytest.mark.parametrize(
    ("trained", "kind", "bank", "wrong"),
    [
        (COUNTS, "log", None, [COUNTS / UNITS, RESTING / UNITS]),
        (COUNTS / UNITS, "log", None, [COUNTS, RESTING]),
        (COUNTS[:, :3] / 16384, "log", None, [COUNTS[:, :3] / 16384 * 9.81]),
        (SHAKING, "log", design_bank(even_edges(8), 16), [SHAKING / 4096]),
        (SHAKING / 4096, "log", design_bank(even_edges(8), 16), [SHAKING]),
        (MACHINE, "table", None, [MACHINE * 1000, MACHINE / 1000]),
    ],
)
def test_other_units_are_refused(trained, kind, bank, wrong, anomalies):
    check = checker(trained, kind, anomalies=anomalies, bank=bank)
    check(trained)
    for values in wrong:
        with pytest.raises(InputError, match=r"new\.csv is not at the scale of the training data"):
            check(trained, trained[:99], values)


def test_one_column_in_other_units_is_refused_where_it_cannot_be_a_fault():
    for factor in (1000, 0.001):
        with pytest.raises(InputError, match="channel 2"):
            checker(MACHINE, "table")(MACHINE * [1, factor, 1])


@pytest.mark.parametrize("unit", [1, UNITS])
def test_a_resting_turned_or_dead_sensor_passes(unit):
    check = checker(COUNTS / unit, "log")
    for values in (RESTING, RESTING[:, [2, 1, 0, 3, 4, 5]], 0 * RESTING, (COUNTS * 3).round()):
        check(values / unit)
    checker(SHAKING, "log")((SHAKING / 300).round())


def test_faults_and_odd_rows_pass():
    check, spread = checker(MACHINE, "table", anomalies=True), MACHINE.std(axis=0)
    for factors in ([100, 1, 1], [1, 0, 1], [1, 0, 0], [0, 0, 0], [0.4, 0.001, 0.002]):
        check(MACHINE * factors)
    check(MACHINE + 1000 * spread)
    check(MACHINE + 1000 * spread * RNG.normal(size=MACHINE.shape))
    checker(SHAKING, "log", anomalies=True)(SHAKING * 40)
    checker(SHAKING / 4096, "log", anomalies=True)(SHAKING / 4)
    checker(MACHINE, "table")(MACHINE[:1] * 1000)
    checker(MACHINE, "table")(np.vstack([MACHINE[:20], MACHINE[:1] * 1e6]))
