"""A stored model on new data of any length: its decisions, and how many of them are right."""
