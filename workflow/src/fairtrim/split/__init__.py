"""Which rows fit the forest, which prune it and which test it."""
