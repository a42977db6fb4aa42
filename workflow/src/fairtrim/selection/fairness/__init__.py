"""The parts of method `fair`."""
