"""Whole series: .ts files, UCR rows and arrays."""

import numpy as np
import pandas as pd
import pytest

from eigenliquid.model import InputError
from helpers.tables import FILES, read_like, split_of

STROKES = FILES / "strokes.ts"
HEAD = "@problemName p\n@classLabel true a b\n@data\n"
ROWS = [[0.5, 1.5, 2.5, 3.5], [3.5, 2.5, 1.5, 0.5], [0.25, 1.5, 2.25, 4.5], [4.5, 2.25, 1.5, 0.25]]


def cases(samples):
    return [samples.frames(at).T.tolist() for at in range(len(samples))]


def test_a_ts_file_with_two_channels_unequal_lengths_and_a_gap():
    part = split_of(STROKES, holdout=0).train
    assert cases(part.samples) == [
        [[1, 2, 3], [0, 0, 1]],
        [[3, 2, 1, 0], [1, 1, 0, 0]],
        [[0, 2, 4, 6], [0, 1, 1, 1]],
        [[5, 3], [1, 0]],
    ]
    assert (part.classes, part.labels["class"].tolist()) == ((("down", "up"),), [1, 0, 1, 0])


def test_a_ts_file_without_labels_can_be_predicted(save):
    path = save("@classLabel false\r\n@data\r\n1,2:3,4\r\n", "new.ts")
    assert cases(read_like(split_of(STROKES), path)) == [[[1, 2], [3, 4]]]


@pytest.mark.parametrize(("gap", "form"), [("\t", "{}"), (",", "{}"), ("", "{:16.7e}")])
def test_ucr_rows_in_each_of_the_archives_forms(gap, form, save):
    def lines(rows):
        return "\n".join(gap.join(map(form.format, row)) for row in rows)

    path = save(lines([label, *row] for label, row in zip([-1, 1] * 2, ROWS, strict=True)))
    split = split_of(path, "1", series=True, holdout=0)
    assert split.train.classes == (("-1", "1"),)
    for samples in (split.train.samples, read_like(split, path)):
        assert cases(samples) == [[row] for row in ROWS]
    assert cases(read_like(split, save(lines(ROWS), "bare.txt"))) == [[row] for row in ROWS]


@pytest.mark.parametrize("padding", ["", ",NaN", ","])
def test_rows_may_be_short_or_padded(padding, save):
    text = f"1,0.5,1.5,2.5{padding}\n2,3.5,2.5,1.5,0.5\n" * 2
    samples = split_of(save(text), "1", series=True, holdout=0).train.samples
    assert samples.lengths.tolist() == [3, 4, 3, 4]


@pytest.mark.parametrize("rows", [[[*row, 0.0] for row in ROWS], [[0, 1, 1, 0], [1, 0, 0, 1]] * 2])
@pytest.mark.parametrize("first", [True, False])
def test_a_frame_that_looks_like_a_class_is_not_taken_for_the_label(rows, first, save):
    frame = pd.DataFrame(rows)
    bare = save(frame, "bare.csv", header=False)
    frame.insert(0 if first else len(rows[0]), "label", [0, 1] * 2)
    label = str(1 if first else frame.shape[1])
    split = split_of(save(frame, header=False), label, series=True, holdout=0)
    assert cases(read_like(split, bare)) == [[row] for row in rows]


def test_a_label_is_found_beside_shorter_series(save):
    split = split_of(save("1,0.5,1.5,2.5\n2,3.5,2.5,1.5\n" * 2), "1", series=True, holdout=0)
    assert cases(read_like(split, save("2,0.5,1.5\n1,3.5,2.5\n"))) == [[[0.5, 1.5]], [[3.5, 2.5]]]


def test_arrays_of_cases_channels_and_time(tmp_path):
    series = np.arange(40.0).reshape(4, 2, 5)
    np.savez(tmp_path / "a.npz", X=series, y=[3, 5, 3, 5])
    assert cases(split_of(tmp_path / "a.npz", holdout=0).train.samples) == series.tolist()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,2:3,4:a\n1,2:b", "Series 2 .* has 1 channels; the first has 2"),
        ("1,2:3:a\n1,2:3,4:b", "Line 4 .* channels of different lengths"),
        ("1,2:a\n:b", "Line 5 .* empty series"),
        ("1,2:a\n?,?:b", "Series 2 .* is empty"),
        ("1,x:a\n1,2:b", "Line 4 .* not a number"),
        ("1,2:a\n" + "1," * 32_767 + "1:b", "32,768 frames; the limit of the hardware's counters"),
    ],
    ids=lambda value: value[:20],
)
def test_series_that_cannot_be_used(rows, message, save):
    with pytest.raises(InputError, match=message):
        split_of(save(HEAD + rows, "a.ts"))


def test_a_test_file_with_other_channels(save):
    with pytest.raises(InputError, match=r"has 1 channels, and .* has 2"):
        split_of(STROKES, test=str(save(HEAD + "1,2:up\n", "a.ts")))
