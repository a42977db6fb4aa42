"""Loading the Income task from six states' files, against folktables.

Each load runs in a new process, timed after its imports. folktables cannot read a zip archive, so
both sides read the unpacked CSV files; fairtrim's figures on the archives follow.
"""

import json
import os
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

STATES = ["DE", "HI", "ND", "SD", "VT", "WY"]
RUNS = 3


def with_folktables(root):
    import folktables

    def load():
        persons = folktables.ACSDataSource(2018, "1-Year", "person", root).get_data(STATES)
        return len(folktables.ACSIncome.df_to_numpy(persons)[1])

    return load


def with_fairtrim(root):
    from fairtrim.data import sources
    from fairtrim.data.builtin import acs
    from fairtrim.data.prepare import prepare

    def load():
        spec = sources.expand({"income": {"source": "acs", "states": STATES}})["income"]
        paths = [Path(path) for path in sources.files(spec, root)]
        return prepare(acs.load(paths, spec), spec).to_arrow().num_rows

    return load


def megabytes(field):
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 2**10


def measure(loader, root):
    load = {"folktables": with_folktables, "fairtrim": with_fairtrim}[loader](root)
    before, start = megabytes("VmRSS"), time.perf_counter()
    rows = load()
    print(json.dumps([time.perf_counter() - start, megabytes("VmHWM") - before, rows]))


def fastest(loader, root):
    command = [sys.executable, __file__, loader, str(root)]
    return min(json.loads(subprocess.check_output(command)) for _ in range(RUNS))


def main():
    if not os.environ.get("FAIRTRIM_TEST_DATA"):
        sys.exit("Set FAIRTRIM_TEST_DATA to the folder of real data files.")
    archives = Path(os.environ["FAIRTRIM_TEST_DATA"], "acs")
    with TemporaryDirectory() as unpacked:
        for state in STATES:
            with zipfile.ZipFile(archives / f"2018/1-Year/csv_p{state.lower()}.zip") as archive:
                archive.extractall(Path(unpacked, "2018/1-Year"))
        their_seconds, their_growth, their_rows = fastest("folktables", unpacked)
        ours = {"CSV": fastest("fairtrim", unpacked), "zip": fastest("fairtrim", archives)}
    print(f"folktables, CSV: {their_rows:,} rows, {their_seconds:.2f} s, {their_growth:.0f} MB")
    for form, (seconds, growth, rows) in ours.items():
        print(
            f"fairtrim, {form}: {rows:,} rows, {seconds:.2f} s, {growth:.0f} MB; "
            f"{their_seconds / seconds:.1f}× as fast (target 3), "
            f"{growth / their_growth:.2f} of the peak memory growth (target 0.25)"
        )


if __name__ == "__main__":
    measure(*sys.argv[1:]) if sys.argv[1:] else main()
