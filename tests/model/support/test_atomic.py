import pytest

from eigenliquid.model.support.atomic import write_files


def test_a_failure_replaces_no_file_and_leaves_no_scratch(tmp_path):
    write_files(tmp_path, {"a": "old", "b": b"old"})
    with pytest.raises(TypeError):
        write_files(tmp_path, {"a": "new", "b": None})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old", "b": "old"}
