"""The review of a model: its numbers, text, figures and page."""
