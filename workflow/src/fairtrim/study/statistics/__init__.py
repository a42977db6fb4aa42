"""Tests, verdicts and summaries of a finished study, as tables."""
