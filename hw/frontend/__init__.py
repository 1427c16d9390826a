"""The stages between a signal and the framer."""
