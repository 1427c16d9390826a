import asyncio
import json
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile

from eigenliquid.model import load_model, save_model
from eigenliquid.model.contract.class_folders import AMBIENT
from eigenliquid.model.data.samples.ambient import list_ambient
from eigenliquid.model.data.schema import Schema
from eigenliquid.model.estimators.model_file import Model
from eigenliquid.model.evaluation.detection import as_listener
from eigenliquid.model.kernel import golden
from eigenliquid.model.liquid.random_design import random_design
from eigenliquid.model.stages.encoder import Encoder
from eigenliquid.model.stages.sleep import Sleep
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.support.errors import InputError
from eigenliquid.scripts.view import history as histories
from eigenliquid.scripts.view.replay import Replay
from eigenliquid.scripts.view.session import Session
from helpers.listening import listener
from helpers.released import output_of
from helpers.words import HIGH, LOW, RATE, detected, said

pytestmark = pytest.mark.slow

MOTION = np.random.default_rng(0).integers(-3000, 3000, (1500, 2)).astype(np.int16)


@pytest.fixture
def opened(tmp_path):
    sessions = []

    def opened(model, recording=None):
        sessions.append(session := Session(tmp_path / "takes", model, recording))
        for job in session.jobs:
            asyncio.run(job())
        return session

    yield opened
    for session in sessions:
        session.close()


def events_of(session):
    return [(e.time, e.name) for e in session.source.entries if e.kind != "missed"]


def write_log(path, readings, names=("x", "y")):
    """With a pause in it."""
    times = np.arange(len(readings)) / 50 + 60 * (np.arange(len(readings)) >= 700)
    pd.DataFrame(readings, times, names).to_csv(path, index_label="time_s")


def test_a_log_with_a_pause_has_the_events_of_detect_at_any_threshold(opened, tmp_path):
    design = listener(MOTION)
    save_model(Model.of(design, replace(Schema.plain(design, "xy"), rate=50)), tmp_path / "m.npz")
    write_log(log := tmp_path / "log.csv", MOTION)
    session = opened(tmp_path / "m.npz", log)
    before = events_of(session)
    assert before == detected(tmp_path / "m.npz", log)
    session.set_threshold("score0-1", 6)
    saved = session.save_model(), session.save_model()
    assert before != events_of(session) == detected(saved[0], log)
    assert saved[0] != saved[1]
    assert len(session.picture(0, 100, 500)["marks"]["curves"]["xs"]) == 4  # broken at the pause
    session.reset()
    assert events_of(session) == before


def test_misses_and_false_events_are_those_of_evaluate(opened, words):
    session = opened(words / "model.npz", words / "labelled.wav")
    report = output_of("evaluate", words / "model.npz", words / "labelled.wav", "--json")
    (counts,) = json.loads(report)["events"]
    wrong = [(e.kind, int(e.time)) for e in session.source.entries if e.kind != "found"]
    assert wrong == [("false", 4), ("missed", 18)]
    assert (counts["misses"], counts["false_events"]) == (1, 1)


def test_the_spikes_in_view_are_those_of_one_unbroken_run(opened, words):
    history = opened(words / "model.npz", words / "plain.wav").source.history
    design, sound = history.design, soundfile.read(words / "plain.wav", dtype="int16")[0]
    whole = golden.trace(design, golden.Stream(design).watch(sound[:, None]).frames).spike
    rows = Replay(history, design).rows(history.blocks[2])
    spikes = np.hstack([rows["liquid0"], rows["liquid1"]])
    assert spikes.any()
    assert np.array_equal(spikes, whole[2 * len(spikes) :][: len(spikes)])


def test_sleep_is_dark_and_has_the_events_of_detect(opened, words, tmp_path):
    model = load_model(words / "model.npz")
    design = model.design.replace(sleep=Sleep(patience=2, shift=8))
    save_model(Model.of(design, model.schema), tmp_path / "m.npz")
    session = opened(tmp_path / "m.npz", words / "plain.wav")
    assert events_of(session) == detected(tmp_path / "m.npz", words / "plain.wav") != []
    marks = session.picture(4, 3, 500)["marks"]  # a word, and then two seconds of hiss
    for kind, dark in (("spikes", 0), ("embedding", 127)):
        image = marks[kind]["image"][0]
        shades = np.frombuffer(b64decode(image["pixels"]), np.uint8).reshape(image["shape"])
        assert (shades[:, -20:] == dark).all() and (shades != dark).any()


@pytest.mark.parametrize("rate", [44100, 48000])
def test_the_microphone_arrives_at_the_rate_of_the_model(
    opened, words, tmp_path, monkeypatch, rate
):
    monkeypatch.setattr(histories, "LIVE_SECONDS", 5)
    session, spoken = opened(words / "model.npz"), ["", LOW, "", HIGH] * 5
    session.microphone.start(rate)
    session.record("all", 1, 60, 0)
    for block in np.array_split(said(spoken, rate).astype("<f4") / 2**15, 90):
        session.microphone.feed(block.tobytes())
    assert session.picture(None, 10, 500)["first"] > 0  # it forgets
    session.microphone.stop()
    take = tmp_path / "takes" / "all" / "0001.wav"
    assert soundfile.info(take).frames == pytest.approx(20 * RATE, rel=0.01)
    heard, own = detected(words / "model.npz", take), events_of(session)
    assert [name for _, name in heard] == [*filter(None, spoken)]
    assert len(own) > 3
    assert own == heard[-len(own) :]


def test_a_kept_event_stops_short_of_true_ones_and_is_none_itself(opened, words):
    session = opened(words / "model.npz", words / "labelled.wav")
    false, found = (
        next(e for e in session.source.entries if e.kind == k) for k in ("false", "found")
    )
    session.source.spans.append(session.source.spans[0]._replace(start=false.end + 0.01, end=9))
    kept = soundfile.read(session.keep(false.lane, false.time))[0]
    assert len(kept) / RATE == pytest.approx(2 * (false.end - false.start) + 0.01, abs=0.002)
    with pytest.raises(InputError, match="labelled 'low'"):
        session.keep(found.lane, found.time)


@pytest.mark.parametrize("kind", ["words", "fractions", "mg", "nameless"])
def test_a_kept_event_of_a_log_is_read_back_as_the_same_words(opened, tmp_path, kind):
    design, values = listener(MOTION), MOTION.astype(float)
    schema = replace(Schema.plain(design, () if kind == "nameless" else "xy"), rate=50)
    if kind == "fractions":
        design = design.replace(encoder=Encoder(origin=np.full(2, 0.5), step=np.full(2, 0.001)))
        values = 0.5 + values / 1000
    elif kind == "mg":
        schema, values = (
            replace(schema, units=("mg",) * 2, words_per_unit=(2.048,) * 2),
            values / 2.048,
        )
    save_model(model := Model.of(design, schema), tmp_path / "m.npz")
    write_log(tmp_path / "log.csv", values)
    session = opened(tmp_path / "m.npz", tmp_path / "log.csv")
    event = session.source.entries[5]
    session.keep(event.lane, event.time)
    (file,) = list_ambient([tmp_path / "takes" / AMBIENT], as_listener(model).schema)
    kept = design.encoder.encode(next(file.read()).readings)
    assert len(kept) >= design.timing.frames
    assert kept.tobytes() in MOTION[: round(event.time * 50) + 8].tobytes()


def test_windows_from_rest_numbers_and_anomalies_are_drawn_at_any_zoom(opened, tmp_path):
    timing = Timing(steps_per_frame=2, frames=6, max_frames=6, hop=4)
    kinds = {"classes": (3, 2, 2), "prototypes": 2, "residuals": 2, "number": True}
    design = random_design(np.random.default_rng(0), timing=timing, **kinds)
    save_model(Model.of(design, replace(Schema.plain(design, "xy"), rate=50)), tmp_path / "m.npz")
    write_log(tmp_path / "log.csv", MOTION)
    session = opened(tmp_path / "m.npz", tmp_path / "log.csv")
    assert {"number", "score", "spikes"} < {lane.kind for lane in session.lanes}
    for start, seconds in [(0, 90), (10.2, 0.1), (30, 5), (13, 5), (89, 5), (-9, 1), (0, 1e5)]:
        json.dumps([session.picture(start, seconds, 300), session.moment(start)], allow_nan=False)
    marks = session.picture(1, 5, 300)["marks"]
    assert all(marks[kind]["x" if kind == "spikes" else "xs"] for kind in ("spikes", "curves"))


def test_a_recording_that_cannot_be_heard_says_why(opened, words, tmp_path):
    model = words / "model.npz"
    soundfile.write(tmp_path / "short.wav", np.zeros(100), RATE)
    for name, cause in ((".", "is a folder"), ("none.wav", "none.wav"), ("short.wav", "a window")):
        with pytest.raises(InputError, match=cause):
            opened(model, tmp_path / name)
    soundfile.write(tmp_path / "loud.wav", (20.0 * said([LOW] * 5) / 2**15).clip(-1, 1), RATE)
    assert "clipping" in [
        each.name for each in opened(model, tmp_path / "loud.wav").source.findings
    ]
