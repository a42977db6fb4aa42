"""The sources that a study names by a word. Each module has `load(paths, spec)`."""
