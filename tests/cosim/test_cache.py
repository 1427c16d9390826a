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
