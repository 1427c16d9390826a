"""From liquid states to low-bit readout weights."""
