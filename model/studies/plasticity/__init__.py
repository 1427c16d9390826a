"""The study of the plasticity slides."""
