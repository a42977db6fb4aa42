"""The figures of a study, one family to a module."""
