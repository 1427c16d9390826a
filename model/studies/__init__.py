"""Sweeps and reproductions of published results, with their reports."""
