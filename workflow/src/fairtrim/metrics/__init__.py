"""Confusion counts per group, and all that follows from them. Imports no stage."""
