import os

import pytest

from eigenliquid.model import InputError
from eigenliquid.model.support.atomic import write_files


def test_a_failure_replaces_no_file_and_leaves_no_scratch(tmp_path):
    write_files(tmp_path, {"a": "old", "b": b"old"})
    with pytest.raises(TypeError):
        write_files(tmp_path, {"a": "new", "b": None})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old", "b": "old"}


def test_a_link_is_written_through_and_a_pipe_refused(tmp_path):
    (tmp_path / "link").symlink_to("target")
    os.mkfifo(tmp_path / "pipe")
    write_files(tmp_path, {"link": "new"})
    with pytest.raises(InputError, match="plain file"):
        write_files(tmp_path, {"pipe": "new"})
    assert (tmp_path / "link").is_symlink() and (tmp_path / "pipe").is_fifo()
    assert (tmp_path / "target").read_text() == "new"
