"""One long take, marked afterwards."""

import json

import numpy as np
import pandas as pd
import pytest
import soundfile

from eigenliquid.model import InputError
from eigenliquid.model.data.options import Dialect
from eigenliquid.model.data.read.expected import Expected
from eigenliquid.model.data.read.layout import layout_of
from eigenliquid.model.data.samples.pieces import read_pieces
from eigenliquid.model.data.samples.streams import read_recordings
from eigenliquid.model.data.sounds import sound
from helpers.tables import cases, classes, read_like, split_of

SPANS = [(0.1, 0.3, "door slam"), (0.4, 0.5, "dog"), (0.6, 0.8, "door slam"), (0.85, 0.95, "dog")]
NAMES = [name for _, _, name in SPANS]
READINGS = np.random.default_rng(0).permutation(1000).astype(np.int16)
MARKED = [READINGS[round(1000 * a) : round(1000 * b), None].tolist() for a, b, _ in SPANS]


def lines(form, head=""):
    rows = (
        form.format(a=a, b=b, c=c, d=round(b - a, 2), i=round(a * 1e3), j=round(b * 1e3))
        for a, b, c in SPANS
    )
    return head + "\n".join(rows) + "\n"


TRACK = lines("{a:f}\t{b:f}\t{c}")


@pytest.fixture(params=["wav", "csv"])
def take(request, tmp_path):
    path = tmp_path / f"take.{request.param}"
    if request.param == "wav":
        soundfile.write(path, READINGS, 1000)
    else:
        pd.DataFrame({"time_s": np.arange(1000) / 1000, "x": READINGS}).to_csv(path, index=False)
    return path


def test_the_scores_that_detect_wrote_beside_a_take_are_no_labels(take, save):
    save("time_s,no score,yes score,event\n0.4,-80831,12,\n0.5,-3,90,yes\n", "take.tsv")
    assert layout_of(take, Expected(dialect=Dialect(), signal=True)) is None


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("take.txt", TRACK),
        ("Labels 1.txt", lines("{a:f}\t{b:f}\t{c}\n\\\t100.0\t400.0")),
        ("take.txt", lines("{a:.3f}\t{b:.3f}\t{c}").replace(".", ",")),
        ("take.txt", TRACK.replace("\n", "\r\n").encode("utf-16")),
        ("take_labels.csv", lines("{c};{a};{b};", "Marked\n\nClass;Onset (s);Offset (s);\n")),
        ("take.labels.csv", lines("{a},{d},{c}", "start,duration,event\n")),
        ("labels/take.tsv", lines("{i}\t{j}\t{c}", "start_ms\tend_ms\tlabel\n")),
        ("labels_take.txt", lines("{c},{a},{b}")),
        ("txt/take.txt", lines("{a};{b};{c}", "Anfang;Ende;Klasse\n")),
        ("take.tsv", lines("{i},{a}s,{b}s,{c}", "event_id,onset,offset,event_type\n")),
        ("take.tsv", lines("{a}\t{d}\t{c}\t1.5", "onset\tduration\ttrial_type\tresponse\n")),
        ("take.ann", lines("{a},{j},{c}", "start_s,end_ms,label\n")),
        (
            "take.Table.1.selections.txt",
            lines(
                "{i}\tWaveform 1\t{a}\t{b}\t{c}\n{i}\tSpectrogram 1\t{a}\t{b}\t{c}",
                "Selection\tView\tBegin Time (s)\tEnd Time (s)\tSpecies\n",
            ),
        ),
        ("take.lab", lines("00:0{a} 00:0{b} {c}")),
        ("annotations.csv", lines("take,{i},{j},{c}", "file,first_sample_start,end,tag\n")),
    ],
)
def test_each_span_is_a_sample(name, text, take, save):
    save(text, name)
    part = split_of(take.parent, holdout=0).train
    assert (cases(part.samples), classes(part)) == (MARKED, NAMES)
    assert [(round(a, 6), round(b, 6), c) for a, b, c, *_ in part.recordings[0].spans] == SPANS
    assert part.recordings[0].readings.ravel().tolist() == READINGS.tolist()


def test_a_recording_brings_the_labels_beside_it(take, save):
    save(TRACK, "take.txt")
    split = split_of(take, holdout=0)
    assert cases(read_like(split, take)) == MARKED
    pieces = list(read_pieces(take, split.schema))
    assert [case for each in pieces for case in cases(each.samples(split.schema))] == MARKED


def test_time_that_no_label_covers_is_in_no_window(take, save):
    save(TRACK, "take.txt")
    part = split_of(take, window=50, hop=50, holdout=0).train
    assert np.concatenate(cases(part.samples)).tolist() == np.concatenate(MARKED).tolist()
    assert classes(part) == np.repeat(NAMES, [4, 2, 4, 2]).tolist()


def test_a_stream_gives_each_span_once(save, monkeypatch):
    soundfile.write(take := save(TRACK, "take.txt").with_suffix(".wav"), READINGS, 1000)
    schema = split_of(take).schema
    monkeypatch.setattr(sound, "_BLOCK", 70)
    pieces = list(read_recordings(take, schema))
    assert [piece.continues for piece in pieces] == [False] + [True] * (len(pieces) - 1) != [False]
    assert np.vstack([piece.readings for piece in pieces]).ravel().tolist() == READINGS.tolist()
    assert [span for piece in pieces for span in piece.spans] == [
        (*s, "class", True) for s in SPANS
    ]


def test_the_sides_of_one_take_share_no_reading(take, save):
    save(TRACK, "take.txt")
    split = split_of(take, holdout=0.5)
    (train,), (test,) = split.train.recordings, split.test.recordings
    assert np.vstack([train.readings, test.readings]).ravel().tolist() == READINGS.tolist()
    assert [span.name for span in test.spans] == NAMES[2:]
    assert test.readings[split.test.offsets[0] :][:200].tolist() == MARKED[2]


@pytest.mark.parametrize(
    ("head", "form"),
    [
        ("filename\tonset\toffset\tevent_label\n", "\t{a}\t{b}\t{c}"),
        ("source\tonset\toffset\tkind\n", "\t{a}\t{b}\t{c}"),
        ("", "\t{a}\t{b}\t{c}"),
        ("", "\tstreet\t{a}\t{b}\t{c}\tmixture\ta{i}"),
    ],
)
def test_a_list_with_onsets(head, form, take, save):
    (take.parent / "audio").mkdir()
    quiet = save(take.read_bytes(), f"audio/quiet{take.suffix}")
    take.rename(take.parent / "audio" / take.name)
    text = lines(take.name + form, head) + quiet.name
    part = split_of(save(text, "metadata/strong.tsv"), holdout=0).train
    assert (cases(part.samples), classes(part)) == (MARKED, NAMES)
    assert [len(recording.spans) for recording in part.recordings] == [4, 0]


def test_times_at_which_clips_were_cut_from_a_longer_take_are_no_spans(save, tmp_path):
    for at in range(4):
        soundfile.write(tmp_path / f"{at}.wav", READINGS, 1000)
    rows = [f"{at}.wav,{7 * at},{7 * at + 1},{'ab'[at % 2]}" for at in range(4)]
    path = save("\n".join(["file,start,end,class", *rows]))
    assert split_of(path, audio="file", holdout=0).train.samples.lengths.tolist() == [1000] * 4


@pytest.mark.parametrize("rate", [1000, 2000])
@pytest.mark.parametrize("in_ms", [False, True])
def test_edge_impulses_labels(rate, in_ms, save, tmp_path):
    for name in ("a", "b", "c"):
        soundfile.write(tmp_path / f"{name}.wav", READINGS, rate)
    end = 1000 * 1000 // rate if in_ms else 1000
    halves = [
        {"label": name, "startIndex": at * end // 2, "endIndex": (at + 1) * end // 2 - 1}
        for at, name in enumerate(["on", "off"])
    ]
    files = [
        {"path": "a.wav", "category": "training", "label": {"labels": halves}},
        {"path": "b.wav", "category": "training", "label": {"label": "hum"}},
        {"path": "c.wav", "category": "testing", "label": {"label": "on"}},
    ]
    save(json.dumps({"version": 1, "files": files}), "info.labels")
    split = split_of(tmp_path)
    assert (classes(split.train), classes(split.test)) == (["on", "off", "hum"], ["on"])
    assert split.train.samples.lengths.tolist() == [500, 500, 1000]


@pytest.mark.parametrize(
    ("first", "origin", "unit"), [(70_000, 70_000, 1000), (0, 0, 1000), (1, 0, 1), (70_000, 70, 1)]
)
def test_labels_are_seconds_or_on_the_logs_own_clock(first, origin, unit, save):
    path = save(pd.DataFrame({"millis": first + np.arange(1000) * 2, "x": READINGS}), "a.csv")
    times = ((origin + 2 * unit * a, origin + 2 * unit * b, c) for a, b, c in SPANS)
    save("".join(f"{a:f},{b:f},{c}\n" for a, b, c in times), "a.txt")
    assert cases(split_of(path, holdout=0).train.samples) == MARKED


def test_namesakes_take_the_labels_nearest_to_them(save, tmp_path):
    for person in ("P01", "P02"):
        track = save(TRACK.replace("dog", person.lower()), f"{person}/labels/take.txt")
        soundfile.write(track.parent.parent / "take.wav", READINGS, 1000)
    assert classes(split_of(tmp_path, holdout=0).train)[1::2] == ["p01", "p01", "p02", "p02"]


def test_a_point_stays_one_and_its_sample_is_as_long_as_the_others(take, save):
    save("0.1\t0.2\ta\n0.5\t0.5\tb\n", "take.txt")
    part = split_of(take, holdout=0).train
    assert cases(part.samples)[1] == READINGS[450:550, None].tolist()
    assert part.recordings[0].spans[1][:2] == (0.5, 0.5)


def test_a_window_that_two_classes_claim_has_neither(take, save, notices):
    save("0.1\t0.4\ta\n0.3\t0.6\tb\n0.9\t1.4\ta\n", "take.txt")
    part = split_of(take, window=100, hop=100, holdout=0).train
    assert (part.which.tolist(), classes(part)) == ([1, 2, 4, 5, 9], [*"aabba"])
    assert "line 1 of" in notices.text and "overlap" in notices.text
    assert "line 3 of" in notices.text and "cut short" in notices.text


@pytest.mark.parametrize(
    "line", ["100\t200\tdog", "0.5\t0.4\tdog", "0.5\tsoon\tdog", "0.96\t0.97\t", "0\t1\ta\tb"]
)
def test_a_label_that_cannot_be_right_is_named(line, take, save):
    save(TRACK + line, "take.txt")
    with pytest.raises(InputError, match=r"line 5 of .*take\.txt"):
        split_of(take)


def test_a_bad_first_line_is_no_heading(take, save):
    save("n/a\t0.05\tdog\n" + TRACK, "take.txt")
    with pytest.raises(InputError, match="'n/a' in line 1"):
        split_of(take)


def test_labels_that_fit_no_recording_are_refused(save, tmp_path):
    for name in ("a", "b"):
        soundfile.write(tmp_path / f"{name}.wav", READINGS, 1000)
    save(TRACK, "marks.txt")
    with pytest.raises(InputError, match=r"marks\.txt holds timed labels"):
        split_of(tmp_path)


def test_a_table_of_features_is_no_list(save):
    rows = [f"s{at},{at % 5}.5,{at % 3}.5,{'ab'[at % 2]}" for at in range(20)]
    split = split_of(save("\n".join(["segment,start_x,end_x,label", *rows])))
    assert split.schema.channel_names() == ["start_x", "end_x"]


def test_notes_with_numbers_are_no_labels(save, tmp_path):
    for name in ("a_1", "b_1"):
        soundfile.write(tmp_path / f"{name}.wav", READINGS, 1000)
    save("Version 2\nRecorded 2024\n", "README.txt")
    save("0 a\n1 b\n", "labels.txt")
    assert classes(split_of(tmp_path, holdout=0).train) == ["a", "b"]


def test_one_class_is_enough_only_for_a_model_that_listens(take, save):
    save("0.1\t0.2\t\n0.5\t0.6\t\n", "take.txt")
    assert split_of(take, listens=True).train.classes == (("event",),)
    with pytest.raises(InputError, match="only one class"):
        split_of(take)
