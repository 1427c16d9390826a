"""Errors, atomic outputs and progress bars, for every folder."""
