"""From the user's files to samples.

`read` makes a `Table` of any file or folder. `columns` learns its `Schema`, or matches it to a
model's. `records` cuts it into samples, and `dataset` splits those for training.
"""
