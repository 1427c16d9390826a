"""A model finds its columns in another file."""

import pytest

from eigenliquid.model import InputError
from helpers.tables import FILES, PLAIN, contents_of, fruit, read_like, split_of

VALUES = contents_of(fruit())[0]
FEATURES = fruit().drop(columns="fruit")


@pytest.mark.parametrize(
    "frame",
    [
        FEATURES,
        fruit().iloc[:, ::-1],
        FEATURES.iloc[:, [2, 0, 3, 1]].rename(columns=str.upper),
        FEATURES.assign(note="bruised", price=3),
        fruit().assign(fruit=None),
        fruit().assign(fruit="?"),
    ],
)
def test_columns_are_matched_by_name(frame, save):
    assert read_like(split_of(PLAIN), save(frame)).values.tolist() == VALUES


@pytest.mark.parametrize(
    "trained", ["plain.csv", "no_header.data", "repeated_unnamed_ids.data", "all_numeric.csv"]
)
@pytest.mark.parametrize("rows", [1, 24])
def test_without_names_they_are_matched_by_place(trained, rows, save):
    split = split_of(FILES / trained)
    lines = (FILES / trained).read_text().splitlines()[trained == "plain.csv" :][:rows]
    for text in (
        "\n".join(lines),
        "\n".join(line.rpartition(",")[0] for line in lines),
        FEATURES[:rows].to_csv(index=False, header=False),
        FEATURES[:rows].to_csv(index=False),
    ):
        assert read_like(split, save(text)).values.tolist() == VALUES[:rows]


def test_a_unit_may_be_left_out_of_a_name(save, notices):
    split = split_of("iris")
    text = "petal_length,petal_width,sepal_length,sepal_width\n1.5,0.25,5.5,3.5\n"
    assert read_like(split, save(text)).values.tolist() == [[5.5, 3.5, 1.5, 0.25]]
    assert not notices.messages
    read_like(split, save("a,b,c,d\n1.5,0.25,5.5,3.5\n"))
    assert "are not the model's, so its columns are read in the order" in notices.text
    grams = split_of(save(fruit().rename(columns={"mass": "mass (g)"})))
    with pytest.raises(InputError, match="lacks 1"):
        read_like(grams, save(fruit().rename(columns={"mass": "mass (kg)"})))


@pytest.mark.parametrize("last", ["average,0.5,0.7", "poor,,"])
def test_a_last_row_of_a_known_class_is_no_total_or_note(last, save):
    rows = "quality,a,b\ngood,0.1,0.2\n"
    split = split_of(save(rows + "good,0.4,0.3\npoor,0.3,0.1\naverage,0.5,0.7\n" * 3))
    assert len(read_like(split, save(rows + last))) == 2


def test_a_slip_in_the_first_row_is_not_taken_for_units(save):
    path = save(fruit()[["fruit", "width", "height"]])
    split = split_of(path)
    with pytest.raises(InputError, match=r"row 1 .* 'oops'"):
        read_like(split, save(path.read_text().replace("7.3", "oops", 1)))


def test_every_row_gives_a_sample_however_empty(save):
    text = "width,height,mass,acidity\n1,2,3,4\nNA,NA,NA,NA\n,,,\n\n5,6,7,8\n"
    split = split_of(PLAIN)
    medians = [field.fill[0] for field in split.schema.with_role("feature")]
    expected = [[1, 2, 3, 4], medians, medians, [5, 6, 7, 8]]
    assert read_like(split, save(text)).values.tolist() == expected


@pytest.mark.parametrize(
    ("frame", "header", "message"),
    [
        (fruit().drop(columns="mass"), True, "lacks 1 of the model's 4 features: 'mass'"),
        (FEATURES.rename(columns={"mass": "price"}), True, "lacks 1 .* 'mass'"),
        (FEATURES.iloc[:, [0, 1, 2, 3, 2]], True, "2 columns .* are named 'mass'"),
        (FEATURES.iloc[:, :3], False, "The 3 columns .* reads 4 features"),
        (FEATURES.assign(more=FEATURES.width), False, "The 5 columns .* reads 4 features"),
        (fruit().drop(columns="mass"), False, "'apple' in column 4"),
    ],
)
def test_other_columns_are_refused(frame, header, message, save):
    with pytest.raises(InputError, match=message):
        read_like(split_of(PLAIN), save(frame, header=header))
