"""Checks that the gateware computes what the golden model does."""
