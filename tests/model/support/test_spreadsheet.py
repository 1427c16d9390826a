import pytest

from eigenliquid.model.support.spreadsheet import csv_text


@pytest.mark.parametrize("text", ["=1+1", " =A1", "@SUM(A1)", "-2+3", "+cmd", "\tx"])
def test_a_formula_becomes_text(text):
    assert csv_text(text) == f"'{text}"


@pytest.mark.parametrize("text", ["-1", "+1", "-2.5e3", "+", "-", "a=b", ""])
def test_numbers_and_plain_names_stay(text):
    assert csv_text(text) == text
