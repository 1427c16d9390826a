from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from eigenliquid.boards import Target
from eigenliquid.boards.building.wiring_picture import standalone_picture
from eigenliquid.model.liquid.random_design import random_design
from eigenliquid.model.stages.timing import Timing

NAMES = ("</text><script>alert(1)</script>", "a & b\x00", "止まれ")


def rows(board, **options):
    """The texts at each height, from left to right."""
    timing = Timing(steps_per_frame=2, frames=64, max_frames=64, hop=64, continuous=True)
    design = random_design(np.random.default_rng(0), rows=3, columns=3, channels=1, timing=timing)
    design = design.replace(tasks=(replace(design.tasks[0], classes=NAMES),))
    svg = ElementTree.fromstring(
        standalone_picture(Target(board, sensor="inmp441", **options).plan(design))
    )
    assert not any("script" in element.tag for element in svg.iter())
    found = {}
    for text in sorted(svg.findall("{*}text"), key=lambda text: int(text.get("x"))):
        found.setdefault(text.get("y"), []).append(text.text)
    return [" | ".join(texts) + " |" for texts in found.values()]


@pytest.mark.parametrize(
    ("board", "options", "wires"),
    [
        ("icebreaker", {}, ["sd | pin 47 (PMOD 1A, 3)", "L/R | ground (PMOD 1A, 5)"]),
        ("icebreaker", {"pins": {"sd": "43"}}, ["sd | pin 43 (PMOD 1B, 1)", "VCC | 3.3 V |"]),
        ("pico-ice", {}, ["pin 21 (the RP2040's Pmod, 3) | TX of a"]),
    ],
)
def test_each_wire_joins_a_name_to_its_pin(board, options, wires):
    drawn = rows(board, **options)
    assert all(any(wire in row for row in drawn) for wire in wires), drawn


def test_names_stay_text():
    drawn = "\n".join(rows("tang-nano-9k"))
    assert all(name.replace("\x00", "\ufffd") in drawn for name in NAMES)
