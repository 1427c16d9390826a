"""The spiking network: its wiring, the float reference and the integer golden model."""
