"""Where the workflow's own files are: inside an installed package, or around a checkout's."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
BUNDLE = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[2]
WORKFLOW = BUNDLE / "workflow"
