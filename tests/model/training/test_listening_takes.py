"""Locating events, labelling windows and sharing out ambient data, none of which runs a liquid."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.data.samples.recording import Recording
from eigenliquid.model.stages.encoder import Encoder
from eigenliquid.model.training.listening import locating
from eigenliquid.model.training.listening.ambient import Ambient
from eigenliquid.model.training.listening.takes import Mark, Take, takes_of_samples
from eigenliquid.model.training.listening.tape import Tape
from eigenliquid.model.training.listening.window import Window, sized_window
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.model.training.targets import targets_of, with_background
from eigenliquid.model.training.tuning.turning import Turner

RATE, TIME = 50, np.arange(500) / 50


def motion(rng, *, fall=None, steps=(0, 0), step_size=0.2):
    """Gravity, which turns in a fall of 0.8 s."""
    readings = rng.normal(0, 0.01, (len(TIME), 3)) + np.array([0, 0, 1])
    readings[:, 2] += step_size * np.sin(12 * TIME) * ((steps[0] <= TIME) & (steps[1] > TIME))
    if fall:
        readings[fall < TIME] += [1, 0, -1]
        readings[:, 1] += 2 * np.sin(30 * TIME) * (np.abs(TIME - fall) < 0.4)
    return readings


def located(takes, names):
    targets = targets_of(np.array(names), None)
    takes = takes_of_samples(Samples.of_series([each.T for each in takes]), targets)
    envelopes = locating.envelopes_of(takes, locating.Pace.of(takes, RATE, is_sound=False))
    return locating.with_events(takes, envelopes, 0, ()), targets


def test_a_fall_is_told_from_the_walk_before_it_and_walking_stays_a_state():
    rng, moments = np.random.default_rng(0), [0.5, 3, 6, 8, 9.5]
    falls = [motion(rng, fall=at, steps=(0, at)) for at in moments]
    walks, still = [motion(rng, steps=(1, 9))] * 3, [motion(rng, steps=(4, 5), step_size=0.04)] * 3
    takes, targets = located(falls + walks + still, ["fall"] * 5 + ["walk"] * 3 + ["still"] * 3)
    found = np.array([(take.marks[0].start, take.marks[0].stop) for take in takes]) / RATE
    assert found[:5] == pytest.approx(np.add.outer(moments, [-0.45, 0.45]), abs=0.15)
    assert (found[5:] == [0, 10]).all()
    assert 1.6 < sized_window(takes, targets, Recipe(), RATE, 1).length / RATE < 2.2


def labels_of(marks, length, window):
    """Of each window of one take, by its first reading: a class, "." for background, or "?"."""
    (target,) = with_background(targets_of(np.array([*".ab"]), None), [".ab"], ["."])
    take = Take(readings=np.zeros((length, 1)), marks=marks, group=0, number=0)
    tape = Tape.of(list(take.pieces(window.length)), window, False, np.random.default_rng(0))
    labelling = tape.labelled([target])[0].labelling
    names = np.where(labelling.weight > 0, target.classes[labelling.index], "?")
    return "".join(names[tape.starts[0] // window.hop :])


def test_only_windows_that_hold_all_of_an_event_are_of_its_class():
    window = Window(80, 10, 8, continuous=True)
    assert labels_of((Mark(0, 100, 140, 1, "user"),), 200, window)[:14] == ".....?aaaaa?.."
    assert labels_of((Mark(0, 100, 140, -1, "energy"),), 200, window)[:14] == ".....???????.."


def test_cutting_a_long_take_into_pieces_changes_no_label():
    marks = Mark(0, 150, 170, 1, "user"), Mark(0, 300, 700, 2, "user")
    labels = labels_of(marks, 1000, Window(40, 10, 4, continuous=True))
    assert labels[:70] == "." * 13 + "aaa" + "." * 13 + "b" * 39 + ".."


def files(name, *groups, is_sound=True):
    """Stand-ins, at one reading a second, whose readings say which file and second they are."""

    def file(number, group, seconds):
        def read(start, length):
            times = np.arange(round(start), round(start + length))
            readings = np.column_stack([np.full(len(times), number), times])
            yield Recording(file="", readings=readings, rate=1)

        schema = SimpleNamespace(is_sound=is_sound, rate=1)
        return SimpleNamespace(path=number, group=group, seconds=seconds, schema=schema, read=read)

    sizes = [(f"{name}{at}", seconds) for at, own in enumerate(groups) for seconds in own]
    return [file(number, *each) for number, each in enumerate(sizes)]


def test_readers_stay_whole_and_a_lone_recording_is_cut():
    sources = files("reader", *[[30, 40, 50]] * 6), files("noise", [600])
    sides = [
        {(each.file.group, each.start) for group in side.groups for each in group}
        for side in Ambient.divided(sources, np.random.default_rng(0))
    ]
    assert not sides[0] & sides[1]
    assert [len(side) for side in sides] == [4, 4]
    assert ("noise0", 300) in sides[1]


def test_a_few_seconds_of_ambient_data_are_all_trained_on():
    sides = Ambient.divided([files("kept", [5], [5])], np.random.default_rng(0), least=60)
    assert [side.seconds for side in sides] == [10, 0]


@pytest.mark.parametrize("is_sound", [True, False])
def test_days_of_ambient_data_give_a_bounded_time_from_end_to_end(is_sound):
    source = files("room", [200_000], [200_000], [100], [100], is_sound=is_sound)
    trained, _ = Ambient.divided([source], np.random.default_rng(0))
    heard = np.vstack([part for _, part in trained.excerpts(1300, "")])
    assert len(heard) == pytest.approx(1300, abs=10)
    assert np.count_nonzero(heard[:, 0] >= 2) == 200  # the short recordings are heard whole
    assert heard[:, 1].max() > 170_000


def test_only_channels_with_gravity_in_them_are_turned():
    rng, encoder = np.random.default_rng(0), Encoder(origin=np.ones(3), step=np.array([1, 2, 4.0]))
    gravity = Rotation.from_rotvec(rng.normal(0, 0.3, (50, 3))).apply([0, 0, 1000])
    assert Turner.of(encoder, Samples.of_rows(rng.normal(500, 50, (50, 3)))) is None
    words = (gravity - encoder.origin) / encoder.step
    turned = Turner.of(encoder, Samples.of_rows(words)).turned(words[:, None], 0.2, rng)[:, 0]
    assert np.linalg.norm(encoder.origin + encoder.step * turned, axis=1) == pytest.approx(1000)
    assert np.abs(turned - words).max() > 100
