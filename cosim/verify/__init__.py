"""Checks of the gateware as a whole: random designs, formal proofs and mutants."""
