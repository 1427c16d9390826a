"""A log is read by its own clock, and breaks where its readings do."""

import numpy as np
import pandas as pd
import pytest

from eigenliquid.model import InputError
from eigenliquid.model.data import read
from eigenliquid.model.data.samples.streams import read_recordings
from helpers.tables import read_like, split_of

EVEN = np.arange(600) / 50
RANDOM = np.random.default_rng(0).random(600)


def wave(times):
    return 100 * np.sin(2 * np.pi * 3 * times)


def log(times=EVEN):
    state = np.arange(len(times)) // 100 % 2
    columns = {"time_s": times, "x": wave(times), "y": wave(times + 0.1), "label": state}
    return pd.DataFrame(columns).round(5)


@pytest.fixture(params=[2**22, 4000], ids=["whole", "in pieces"])
def stream(request, save, monkeypatch):
    """The unbroken stretches of a file, as (times, readings), for a model of 50 Hz."""
    schema = split_of(save(log()), window=16).schema
    monkeypatch.setattr(read, "BLOCK_BYTES", request.param)

    def stretches(content):
        found = []
        for piece in read_recordings(save(content), schema):
            found += [[]] * (not piece.continues)
            found[-1].append(np.c_[piece.time_after(np.arange(len(piece))) - 0.02, piece.readings])
        return [(rows[:, 0], rows[:, 1]) for rows in map(np.vstack, found)]

    return stretches


@pytest.mark.parametrize(
    ("times", "error"),
    [
        (np.arange(600) / 54, 4),
        (np.append(0, np.cumsum(0.012 + 0.016 * RANDOM)), 4),
        (np.delete(EVEN, [50, 51, 52, 300, 301, 302]), 30),
    ],
    ids=["fast", "uneven", "dropped"],
)
def test_a_clock_that_is_off_is_resampled(times, error, stream):
    ((heard, readings),) = stream(log(times))
    assert len(heard) == pytest.approx(times[-1] * 50, abs=6)
    np.testing.assert_allclose(np.diff(heard), 0.02, atol=0.009)
    np.testing.assert_allclose(readings, wave(heard), atol=error)


@pytest.mark.parametrize(
    "stamps",
    [
        EVEN + 0.004 * RANDOM,
        EVEN * 1.002,
        np.ceil(EVEN * 5 + 0.01) / 5,
        EVEN % 2.56,
        np.where(EVEN == 7, 700, EVEN),
    ],
)
def test_even_readings_under_poor_stamps_stay_as_they_are(stamps, stream):
    ((_, readings),) = stream(log().assign(time_s=stamps.round(5)))
    assert readings.tolist() == log().x.tolist()


def as_serial(frame):
    stamps = (pd.Timestamp("2024-03-01") + pd.to_timedelta(frame.time_s, "s")).dt.round("ms")
    rows = zip(stamps, frame.x, frame.y, strict=True)
    return "".join(f"{at:%H:%M:%S.%f} -> x:{x},y:{y}\n" for at, x, y in rows)


@pytest.mark.parametrize("spell", [lambda frame: frame, as_serial])
def test_a_pause_is_a_break_and_takes_its_time(spell, stream):
    times = EVEN + 600 * (EVEN >= 7)
    first, second = stream(spell(log(times)))
    np.testing.assert_allclose(np.append(first[0], second[0]), times, atol=1e-3)
    assert len(first[0]) == 350


@pytest.mark.parametrize("blank", [["x"], ["x", "y"], ["time_s", "x", "y", "label"]])
def test_a_short_gap_is_bridged_and_a_long_one_is_a_break(blank, stream):
    frame = log()
    frame.loc[[20, 21, *range(200, 500)], blank] = np.nan
    first, second = stream(frame)
    assert (first[0][-1], second[0][0]) == pytest.approx((3.98, 10))


def test_a_whole_take_is_not_filled_in_where_it_is_long_blank(save, notices):
    frame = log().drop(columns="label")
    save(frame, "a_1.csv")
    frame.loc[200:499, "x"] = np.nan
    part = split_of(save(frame, "b_1.csv").parent, holdout=0).train
    assert part.samples.lengths.tolist() == [600, 300] and "line 202 of" in notices.text
    frame.loc[5:, "x"] = np.nan
    with pytest.raises(InputError, match="a channel is blank"):
        read_like(split_of(save(frame[:5], "b_1.csv").parent), save(frame, "later/c.csv"))


def test_a_sensor_that_pauses_breaks_its_take(save, tmp_path):
    for kind in "ab":
        save(log()[["time_s", "x"]], f"{kind}/1/acc.csv")
        save(log()[["time_s", "y"]].drop(range(200, 500)), f"{kind}/1/gyro.csv")
    part = split_of(tmp_path, window=10, holdout=0).train
    assert [len(each) for each in part.recordings] == pytest.approx([200, 100] * 2, abs=1)


def test_a_slow_channel_breaks_nothing_and_an_empty_one_is_refused(stream):
    assert len(stream(log().assign(y=log().y.where(np.arange(600) % 25 == 0)))) == 1
    with pytest.raises(InputError, match="no values of 'y'"):
        stream(log().assign(y=np.nan))


@pytest.mark.parametrize(
    ("heading", "rate"),
    [
        ("%Sample Rate = 250 Hz", 250),
        ("# fs: 1.6 kHz", 1600),
        ("Sampling frequency (Hz),12.5", 12.5),
        ("# sampled at 1,000 Hz", 1000),
        ("# sample interval: 4 ms", 250),
        ("# 250 Hz", 250),
        ("# wrist @ 1.6kHz, 2 g", 1600),
        ("# low-pass 40 Hz", None),
        ("# 50 Hz notch", None),
        ("# baud rate: 9600", None),
    ],
)
def test_a_rate_in_the_heading_counts(heading, rate, save):
    text = heading + "\n" + log().drop(columns="time_s").to_csv(index=False)
    assert split_of(save(text), window=16).schema.rate == rate


@pytest.mark.parametrize("counter", [np.arange(600) % 256, np.arange(600) * 2 % 256])
def test_a_counter_does_not_hide_the_clock(counter, save):
    frame = log()
    frame.insert(0, "Sample Index", counter)
    schema = split_of(save(frame), window=16).schema
    assert (schema.rate, schema.channel_names()) == (50, ["x", "y"])
