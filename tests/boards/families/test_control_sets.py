"""Folding enables and resets into LUTs changes no next state."""

from copy import deepcopy

import numpy as np

from eigenliquid.boards.families.control_sets import fold_control_sets

KINDS = {"SB_DFFE": "E", "SB_DFFSR": "R", "SB_DFFSS": "S", "SB_DFFESR": "ER", "SB_DFFESS": "ES"}
NETS = list(range(2, 12))


def cell(kind, parameters=None, **nets):
    directions = {port: "output" if port in ("O", "Q") else "input" for port in nets}
    connections = {port: [net] for port, net in nets.items()}
    return {
        "type": kind,
        "parameters": parameters,
        "connections": connections,
        "port_directions": directions,
    }


def random_module(rng):
    """Flip-flops behind LUTs of one to four inputs. Some LUTs are shared, or have a carry."""
    cells, choices = {}, [*NETS, "0", "0", "0", "1"]
    for at in range(60):
        inputs = {f"I{k}": choices[rng.integers(len(choices))] for k in range(4)}
        table = {"LUT_INIT": f"{rng.integers(2**16):016b}"}
        cells[f"lut{at}"] = cell("SB_LUT4", table, O=100 + at, **inputs)
        if at % 7 == 0:
            cells[f"carry{at}"] = cell("SB_CARRY", I0=inputs["I1"], I1=inputs["I2"])
        kind, source = list(KINDS)[at % 5], 100 + at - (at % 9 == 8)
        controls = {port: int(rng.choice(NETS[:4])) for port in KINDS[kind]}
        cells[f"state{at}"] = cell(kind, C=99, D=source, Q=200 + at, **controls)
    return {"cells": cells, "ports": {"out": {"bits": [101]}}, "netnames": {}}


def outputs(module, levels):
    """The port's level, and each flip-flop's next state."""
    cells = [(c, {p: n for p, (n,) in c["connections"].items()}) for c in module["cells"].values()]
    level, found = levels | {"0": 0, "1": 1}, []
    for lut, nets in cells:
        if lut["type"] == "SB_LUT4":
            row = sum(level[nets[f"I{k}"]] << k for k in range(4))
            level[nets["O"]] = int(lut["parameters"]["LUT_INIT"], 2) >> row & 1
    for _, nets in cells:
        if "Q" in nets:
            pin = {port: level.get(net) for port, net in nets.items()}
            enabled = np.where(pin.get("R", 0), 0, np.where(pin.get("S", 0), 1, pin["D"]))
            found.append(np.where(pin.get("E", 1), enabled, pin["Q"]))
    return np.array([level[101] + 0 * found[0], *found])


def test_every_next_state_stays_and_a_carry_keeps_its_inputs():
    rng = np.random.default_rng(0)
    before = random_module(rng)
    fold_control_sets(after := deepcopy(before))
    levels = {net: rng.integers(2, size=2000) for net in [*NETS, *range(200, 260)]}
    assert np.array_equal(outputs(after, levels), outputs(before, levels))
    assert sum(each["type"] == "SB_DFF" for each in after["cells"].values()) > 40
    for at in range(0, 60, 7):
        old, new = (each["cells"][f"lut{at}"]["connections"] for each in (before, after))
        assert [old[port] for port in ("I1", "I2", "I3")] == [
            new[port] for port in ("I1", "I2", "I3")
        ]
