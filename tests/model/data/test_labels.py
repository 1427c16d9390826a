"""Which column is the label, and what its classes are."""

import numpy as np
import pandas as pd
import pytest

from eigenliquid.model import InputError
from helpers.tables import PLAIN, contents, fruit, split_of


def relabelled(*names):
    return fruit().assign(fruit=[*names] * (24 // len(names)))


@pytest.mark.parametrize(
    "names",
    [
        ("-7", "0", "3", "10"),
        ("007", "07", "7"),
        ("лайм", "تفاح", "梅"),
        ("HID", "hId", "hid"),
        ("Low", "None", "Severe"),
        ("EU", "NA", "SA"),
        ("*/", "<script>", "=1+1", 'say "a"\nor b'),
        ("a\nb", "a\r\nb", "a\rb"),
    ],
)
def test_classes_keep_their_identity_and_order(names, save):
    path = save(relabelled(*names), lineterminator="\r\n")
    assert split_of(path).train.classes == (names,)
    assert contents(path)[1][: len(names)] == list(names)


@pytest.mark.parametrize(
    ("trained", "tested", "codes"),
    [
        (("a", "b", "c"), ("c", "b"), [2, 1]),
        (("1", "2", "10"), ("10.0", "1.0"), [2, 0]),
        (("False", "True"), ("TRUE", "FALSE"), [1, 0]),
        (("b", "c"), ("a", "c"), [2, 1]),
    ],
)
def test_a_test_file_numbers_its_classes_as_training_does(trained, tested, codes, save):
    test = save(relabelled(*tested), "test.csv")
    split = split_of(save(relabelled(*trained)), test=str(test))
    assert split.test.labels["fruit"][:2].tolist() == codes


def test_a_test_file_must_have_the_label_and_a_class_in_common(save):
    for frame, message in (
        (relabelled("1", "2"), "no class of 'fruit' in common"),
        (fruit().drop(columns="fruit"), "lacks the label 'fruit'"),
    ):
        with pytest.raises(InputError, match=message):
            split_of(PLAIN, test=str(save(frame)))


@pytest.mark.parametrize(
    ("frame", "label"),
    [
        (fruit().iloc[:, ::-1], "fruit"),
        (relabelled(1, 2, 3).iloc[:, ::-1], "fruit"),
        (fruit().iloc[:, [0, 1, 4, 2, 3]], "fruit"),
        (fruit().assign(Class=[0, 1] * 12, ripe=["yes", "no"] * 12), "Class"),
    ],
)
def test_a_label_beyond_doubt_needs_no_option(frame, label, save):
    assert list(split_of(save(frame)).train.labels) == [label]


@pytest.mark.parametrize(("name", "place"), [("label", 0), ("label", 2), ("gesture", 2), ("", 2)])
def test_classes_that_look_like_codes_are_still_the_label(name, place, save):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)).round(2), columns=[*"ab"])
    frame.insert(place, name, [f"c{at % 20}" for at in range(100)])
    assert set(split_of(save(frame, header=bool(name))).train.classes[0]) == set(frame[name])


def test_an_ambiguous_label_lists_the_candidates(save):
    path = save(fruit().assign(year=[2007, 2008] * 12))
    with pytest.raises(InputError, match=r"'fruit' \('apple', .*'year' \('2007', .* --label"):
        split_of(path)
    for wanted in ("fruit", "FRUIT", "5"):
        assert list(split_of(path, wanted).train.labels) == ["fruit"]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (relabelled(0, 1).iloc[:, [0, 1, 4, 2, 3]], "could be 'fruit'"),
        (relabelled("a").assign(width=[0, 1] * 12), "could be 'width'"),
        (relabelled("a"), "cannot be 'fruit': it has only one class"),
        (relabelled(7).iloc[:, ::-1], "cannot be 'fruit': it has only one class"),
        (fruit().iloc[:, :4], "cannot be 'acidity': it is continuous"),
    ],
)
def test_no_feature_is_taken_for_a_label_that_is_not_there(frame, message, save):
    with pytest.raises(InputError, match=f"{message}.* --label"):
        split_of(save(frame))


@pytest.mark.parametrize(
    ("frame", "label", "message"),
    [
        (fruit(), "width", "continuous"),
        (fruit(), "mass", "continuous"),
        (fruit(), "colour", "no column 'colour'. Give one of 'width'"),
        (fruit(), "6", "a number from 1 to 5"),
        (relabelled("a"), "fruit", "only one class, 'a'"),
        (relabelled(None), "fruit", "no values"),
        (pd.DataFrame({"a": np.arange(900) / 7, "k": np.arange(900) % 300}), "k", "256 classes"),
    ],
)
def test_a_column_that_cannot_be_a_label(frame, label, message, save):
    with pytest.raises(InputError, match=message):
        split_of(save(frame), label)


def test_a_row_that_lacks_one_label_still_trains_the_other(save):
    frame = fruit().assign(ripe=["yes", "no", None, "no"] * 6)
    frame.loc[:2, "fruit"] = None
    labels = split_of(save(frame), "ripe", "fruit", holdout=0).train.labels
    assert len(labels) == 23
    assert list(labels.count().items()) == [("ripe", 18), ("fruit", 21)]
