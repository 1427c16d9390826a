"""The two ways in which a job ends badly."""


class InputError(ValueError):
    """The user's data, file or option is at fault. The command line exits 2."""


class CheckFailed(RuntimeError):
    """A check did not pass: a mismatch, timing, fit or the link. The command line exits 1."""
