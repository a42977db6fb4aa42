"""The `fairtrim` command."""
