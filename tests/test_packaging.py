import importlib
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
FOLDERS = ("model", "hw", "cosim", "boards", "scripts")


def test_every_package_goes_into_the_wheel():
    found = {
        ".".join(("eigenliquid", *path.parent.relative_to(ROOT).parts))
        for folder in FOLDERS
        for path in (ROOT / folder).rglob("*.py")
    }
    assert found == set(PROJECT["tool"]["setuptools"]["packages"])


def test_every_requirement_has_a_pin_that_meets_it():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    project = PROJECT["project"]
    for needed in map(
        Requirement, project["dependencies"] + project["optional-dependencies"]["test"]
    ):
        assert pins[canonicalize_name(needed.name)] in needed.specifier


@pytest.mark.parametrize("folder", FOLDERS[:-1])
def test_every_public_name_exists(folder):
    package = importlib.import_module(f"eigenliquid.{folder}")
    assert all(getattr(package, name) is not None for name in package.__all__)
