"""The pruners, one module each. A module put here is a method."""
