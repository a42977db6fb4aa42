"""Typesetting in the narrowest usual two-column format."""

import re
import shutil
import subprocess

import pytest

PREAMBLE = r"\documentclass[twocolumn]{article}\usepackage{booktabs}\begin{document}"


def run(folder, *command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not on PATH")
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-3000:]
    return done.stdout


def faults(folder, body):
    """Compile the body, and give LaTeX's complaints about what does not fit or is named twice."""
    (folder / "paper.tex").write_text(f"{PREAMBLE}\n{body}\n\\end{{document}}\n", "utf-8")
    log = run(folder, "pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex")
    return re.findall(r".*(?:Overfull|too large|multiply defined).*", log)
