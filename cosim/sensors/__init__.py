"""Simulation from a sensor's pins: models of the parts, and the comparison with `detect`."""
