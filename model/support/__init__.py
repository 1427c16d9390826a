"""Errors, atomic outputs, caches and progress bars, for every folder."""
