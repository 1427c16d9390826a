"""Python's garbage collector, as it comes, takes a tenth of the tests' time."""

import gc

# Elaborating a core makes many objects, and frees few until its test ends.
gc.set_threshold(50_000, 10, 3)


def pytest_collection_finish():
    gc.freeze()  # the modules of all the tests, which stay to the end
