import os

import pytest

from eigenliquid.cosim import cache


@pytest.fixture
def made(tmp_path, monkeypatch):
    monkeypatch.setenv("EIGENLIQUID_CACHE", str(tmp_path))
    return []


def fetch(made, *ingredients):
    def make(folder):
        made.append(ingredients)
        (folder / "program").write_text("+".join(ingredients))
        return folder / "program"

    return cache.cached(ingredients, make)


def test_a_program_is_made_once_for_its_ingredients(made):
    texts = [fetch(made, *parts).read_text() for parts in [("ab", "c"), ("a", "bc"), ("ab", "c")]]
    assert texts == ["ab+c", "a+bc", "ab+c"] and len(made) == 2


def test_the_least_used_program_makes_room(made, monkeypatch):
    monkeypatch.setattr(cache, "_KEPT", 2)
    for age, name in enumerate("ab"):
        os.utime(fetch(made, name), (age, age))
    fetch(made, "a")
    assert sorted(path.read_text() for path in fetch(made, "c").parent.iterdir()) == ["a", "c"]


def test_a_program_that_was_cut_short_is_made_again(made):
    fetch(made, "abc").write_text("a")
    assert fetch(made, "abc").read_text() == "abc"


@pytest.mark.parametrize("open_to_others", [False, True])
def test_with_no_home_the_cache_is_private_and_temporary(tmp_path, monkeypatch, open_to_others):
    monkeypatch.delenv("EIGENLIQUID_CACHE", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "a file" / "cache"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (tmp_path / "a file").touch()
    usual = tmp_path / f"eigenliquid-cache-{os.getuid()}"
    if open_to_others:
        usual.mkdir()
        usual.chmod(0o777)
    program = fetch([], "a")
    assert program.is_relative_to(tmp_path) and program.is_relative_to(usual) != open_to_others
