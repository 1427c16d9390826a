"""Kinds of task. Each is one subclass of `base.Objective`, and training knows no more of it."""
