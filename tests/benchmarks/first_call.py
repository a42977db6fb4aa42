"""The first `compress` on a machine, which compiles the kernels, against the second release's.

python -m tests.benchmarks.first_call
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.study import Copy
from tests.benchmarks.tools import show

RELEASE = "9ee2f9d"
PROGRAM = """
import time
import fairtrim
from sklearn.ensemble import RandomForestClassifier
X, y = fairtrim.load_adult()
X, y = X[:2000].select_dtypes("number"), y[:2000]
forest, compress = RandomForestClassifier(10, random_state=0).fit(X, y), fairtrim.compress
start = time.process_time()
compress(forest, X, y, max_nodes=32, progress=False)
print(time.process_time() - start)
"""


def first_and_next(copy):
    """The CPU seconds of a call with an empty cache, and of one in the next process."""
    paths = {"PYTHONPATH": copy.folder / "workflow/src", "NUMBA_CACHE_DIR": copy.folder / "cache"}
    command, environment = [sys.executable, "-W", "ignore", "-c", PROGRAM], os.environ | paths
    return [float(subprocess.check_output(command, env=environment)) for _ in range(2)]


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        then, now = (first_and_next(Copy(Path(folder, str(c)), c)) for c in (RELEASE, None))
    show("The first call", now[0], unit="s")
    show(f"  against the release's {then[0]:.1f} s", now[0] / then[0], 0.5, "of the time")
    show(f"A call in the next process, against {then[1]:.1f} s", now[1], unit="s")
