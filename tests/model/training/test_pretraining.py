import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from eigenliquid.model import InputError
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel.front_end import RunningFrontEnd
from eigenliquid.model.training import bands
from eigenliquid.model.training.pretraining import alignment, corpus, phonemes
from eigenliquid.model.training.tuning import pretrained
from eigenliquid.model.training.tuning.descent import BATCH, Tuner
from eigenliquid.scripts.cli import main

HERTZ = {"AA": 300, "IY": 900, "S": 2500}


def call(*arguments, code=0):
    result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def tones(names, rate):
    time = np.arange(rate // 5) / rate
    return np.concatenate([0.2 * np.sin(2 * np.pi * HERTZ[name] * time) for name in names])


def aligned_by_text(_, sound, text):
    known = set(text.split()) <= set(HERTZ)
    return b"".join(bytes([alignment.PHONEMES.index(name)]) * 20 for name in text.split() if known)


def test_a_transcript_is_a_line_with_the_recordings_name_or_else_its_folder(tmp_path):
    (folder := tmp_path / "yes").mkdir()
    for name in "abc":
        soundfile.write(folder / f"{name}.wav", np.zeros(100), 8000)
    (folder / "a.trans.txt").write_text("a IN THE FOLDER\r\n\r\n", "utf-8-sig")
    (tmp_path / "beside.txt").write_text("b.wav\tBeside it.")
    found = corpus.transcribed([folder], [tmp_path / "beside.txt"])
    assert [text for _, text in found] == ["IN THE FOLDER", "Beside it.", "yes"]


@pytest.mark.slow
def test_pretraining_learns_the_aligned_labels_and_writes_a_start(tmp_path, monkeypatch):
    monkeypatch.setattr(alignment.Aligner, "_aligned", aligned_by_text)
    monkeypatch.setattr(alignment, "cache_folder", lambda: tmp_path / "cache")
    (folder := tmp_path / "speech").mkdir()
    said = np.random.default_rng(0).choice(list(HERTZ), (12, 10))
    for at, names in enumerate(said):
        soundfile.write(folder / f"{at}.wav", tones(names, 16_000), 16_000)
    command = "pretrain", folder, "-o", tmp_path / "start.npz", "--batches", 40, "--json"
    assert "aligned with a transcript" in call(*command, code=2).output

    (folder / "said.txt").write_text("\n".join(f"{at} {' '.join(n)}" for at, n in enumerate(said)))
    report = json.loads(call(*command, "--credit", "Ours").stdout)
    assert report["accuracy"] > 0.8 > report["baseline"]
    assert pretrained.opened(str(tmp_path / "start.npz"))["credit"] == "Ours"
    call(*command, "--batches", 1)  # it may replace its own output
    with pytest.raises(InputError, match="is not a file that"):
        pretrained.opened(str(folder / "said.txt"))


def stream_of(rate, count):
    """The shipped stack's answer to tones, through a bank of `count` bands at another rate."""
    bank = bands.design_bank(bands.mel_edges(count, rate), round(bands.sound_stride(rate)))
    front_end, rng = replace(phonemes.FRONT_END, bank=bank), np.random.default_rng(0)
    sounds = np.array([tones(rng.choice(list(HERTZ), 3), rate) for _ in range(BATCH)]) * 2**15
    sounds += rng.normal(0, 100, sounds.shape)
    frames = np.array(
        [RunningFrontEnd(front_end).feed(s.astype(np.int16)[:, None]) for s in sounds]
    )
    samples = Samples.of_series(list(frames.swapaxes(1, 2)))
    start = phonemes.drawn_start(front_end, replace(phonemes.SHAPE, words=count), samples, 4, rng)
    layers = pretrained.pretrained_layers(start, rate, None)
    tuner = Tuner(replace(start, layers=layers, dropout=0), [2], 1, rng)
    tuner.learn(frames, np.zeros_like)
    stream = tuner.reservoir.simulator().sums(samples).reshape(-1, start.dimension)
    return (stream - stream.mean(axis=0)).ravel()


def test_the_shipped_stack_hears_much_the_same_at_another_rate_and_with_other_bands():
    usual = stream_of(16_000, 16)
    assert np.corrcoef(usual, stream_of(8_000, 16))[0, 1] > 0.7
    assert np.corrcoef(usual, stream_of(16_000, 24))[0, 1] > 0.7
    assert "CC BY 4.0" in str(pretrained.opened(None)["credit"])
