import numpy as np

from eigenliquid.model.kernel.filter_bank import RunningBank, amplitudes_of, words_of
from eigenliquid.model.kernel.front_end import RunningFrontEnd
from eigenliquid.model.stages.encoder import Encoder
from eigenliquid.model.stages.front_end import FrontEnd, frames_from
from eigenliquid.model.stages.level import LevelControl, levelled
from eigenliquid.model.training.bands import design_bank, mel_edges

BANK = design_bank(mel_edges(16, 16000), 32)
ENCODER = Encoder(origin=np.zeros(1), step=np.ones(1))


def bursts(size):
    swell = np.repeat([1, 0.1, 0.3, 0.03], 128)
    return (np.random.default_rng(0).normal(0, size, 512) * swell).astype(np.int16)[:, None]


def test_the_peak_rises_at_once_and_falls_slowly():
    frames = np.array([[300, 290], [200, 290], [200, 290], [400, 390]])
    words = levelled(LevelControl(release=12, depth=2), frames)
    assert words.tolist() == [[32, 22], [0, 23], [0, 24], [32, 22]]


def test_each_excerpt_of_a_batch_may_start_from_a_peak_of_its_own():
    words = levelled(LevelControl(), np.full((2, 1, 1), 200), before=np.array([0, 16 * 250]))
    assert words.ravel().tolist() == [128, 79]


def test_a_sound_24_db_down_gives_nearly_the_same_frames():
    front_end = FrontEnd(encoder=ENCODER, bank=BANK, level=LevelControl())
    loud, quiet = (RunningFrontEnd(front_end).feed(bursts(size)) for size in (8000, 500))
    assert abs(loud - quiet).mean() < 2 < loud.std()


def test_the_peak_is_kept_from_call_to_call():
    front_end = FrontEnd(encoder=ENCODER, bank=BANK, level=LevelControl())
    running, readings = RunningFrontEnd(front_end), bursts(8000)
    pieces = [running.feed(piece) for piece in np.split(readings, [5, 150, 151])]
    np.testing.assert_array_equal(np.concatenate(pieces), frames_from(front_end, readings))


def test_a_gain_on_the_amplitudes_is_a_gain_on_the_sound():
    loud, quiet = (RunningBank(BANK, 1).feed(bursts(size)) for size in (8000, 500))
    np.testing.assert_array_equal(words_of(BANK, amplitudes_of(BANK, loud)), loud)
    assert abs(words_of(BANK, amplitudes_of(BANK, loud) / 16) - quiet).mean() < 1
