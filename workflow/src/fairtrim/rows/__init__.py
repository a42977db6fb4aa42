"""The rows that a model is made and judged on: read, aligned, split and sampled."""
