"""Random tables, written in random dialects, are read back."""

import csv
import io
import random

import pytest

from helpers.tables import PLAIN, contents, split_of

NAMES = ["width", "Höhe", "mass (g)", "pH", "dose, daily", "größe", "x_1", "flow rate", "temp °C"]
CLASSES = [["yes", "no"], ["-1", "1"], ["2", "4", "7"], ["très bon", "bon", "a, b"], ["hid", "hId"]]
TITLES = [
    [],
    ["Results"],
    ["Messreihe 2024, Labor 3", ""],
    ["Export", "Date: 2024-03-01", "Rows: 150", ""],
    ["Table 1. Results of 3 runs (n = 150); see p. 12"],
    ["# a comment", "# another, with a comma"],
]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


def random_table(rng):
    """Names, rows of numbers with None for a gap, and a label for each row."""
    names, classes = rng.sample(NAMES, rng.randint(3, 8)), rng.choice(CLASSES)
    shapes = [(10 ** rng.randint(0, 2), rng.choice([1, 2, 4])) for _ in names]
    rows = [
        [round(rng.gauss(size, size), digits) for size, digits in shapes]
        for _ in range(rng.randint(12, 60))
    ]
    for row in rng.sample(rows, rng.choice([0, 3])):
        row[rng.randrange(len(names))] = None
    return names, rows, [classes[at % len(classes)] for at in range(len(rows))]


def joined(rng, grid, separator):
    """The lines of a grid of cells."""
    if separator == "aligned":
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        pad = rng.choice([str.ljust, str.rjust])
        return ["  ".join(map(pad, row, widths)) for row in grid]
    if separator == "irregular":
        quoted = ([f'"{cell}"' if " " in cell else cell for cell in row] for row in grid)
        return ["".join(cell + rng.choice([" ", "\t", "   "]) for cell in row) for row in quoted]
    text, quoting = io.StringIO(), rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(grid)
    trailing = rng.choice(["", "", separator])
    return [line + trailing for line in text.getvalue().splitlines()]


def written(rng, names, rows, labels):
    """A file's bytes, and the names that it gives."""
    separator = rng.choice([",", ";", "\t", "|", " ", "aligned", "irregular"])
    mark, gap = rng.choice(".,"), rng.choice(["?", "NA", "" if separator in ",;\t|" else "NaN"])
    grid = [
        [*(gap if value is None else f"{value:f}".rstrip("0") + "0" for value in row), label]
        for row, label in zip(rows, labels, strict=True)
    ]
    grid = [[cell.replace(".", mark) for cell in row] for row in grid]
    case = rng.choice([None, str, str.upper, str.title])
    header = [case(name) for name in [*names, "outcome"]] if case else []
    lines = joined(rng, [header] * bool(header) + grid, separator)
    for _ in range(rng.choice([0, 3])):
        lines.insert(rng.randrange(len(lines)), "")
    end = rng.choice(["\n", "\r\n", "\r"])
    text = end.join(rng.choice(TITLES) + lines) + end * rng.randrange(3)
    return text.encode(rng.choice(ENCODINGS)), header[:-1]


def filled(rows):
    """Each gap takes its column's lower median."""
    present = [sorted(v for v in column if v is not None) for column in zip(*rows, strict=True)]
    medians = [values[(len(values) - 1) // 2] for values in present]
    return [[m if v is None else v for v, m in zip(row, medians, strict=True)] for row in rows]


@pytest.mark.parametrize("seed", range(120))
def test_a_random_table_in_a_random_dialect_is_read_back(seed, save):
    rng = random.Random(seed)
    names, rows, labels = random_table(rng)
    content, header = written(rng, names, rows, labels)
    path = save(content)
    assert contents(path) == (filled(rows), labels)
    if header:
        assert split_of(path, "outcome", holdout=0).schema.channel_names() == header


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("padding", ["", "\0", "\0" * 512, "\x1a"], ids=lambda text: repr(text[:2]))
def test_padding_after_the_last_row_is_no_part_of_it(padding, encoding, save):
    for text in (PLAIN.read_text(), PLAIN.read_text().rstrip()):
        assert contents(save((text + padding).encode(encoding))) == contents(PLAIN)
