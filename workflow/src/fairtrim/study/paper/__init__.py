"""What a study writes for a paper: LaTeX tables, a methods paragraph and its references."""

from pathlib import Path

REFERENCES = Path(__file__).with_name("references.bib")
