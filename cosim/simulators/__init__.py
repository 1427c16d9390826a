"""The simulators that can run the bench."""
