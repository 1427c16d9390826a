import pytest

from eigenliquid.model.data import regular


@pytest.mark.parametrize("name", ["plain", '"two\nlines"'])
@pytest.mark.parametrize("ending", ["", "\n"])
def test_a_text_of_many_pieces_keeps_every_row_in_order(monkeypatch, name, ending):
    monkeypatch.setattr(regular, "_PIECE", 64)
    text = "title\n" + "\n".join(f"{row}.5,{name}" for row in range(500)) + ending
    numbers, names = regular.parse_regular(text.encode(), 6, 1001, ",", 2, {0}, ".")
    assert numbers.to_pylist() == [row + 0.5 for row in range(500)]
    assert names.to_pylist() == [name.strip('"')] * 500
