"""The model file: one codec for each version. docs/model-file.md gives the formats."""
