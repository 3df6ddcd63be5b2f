"""Score `checkrein learn` on labelled runs, within each source.

    python -m benchmarks.learn FOLDER

FOLDER holds the runs and a `labels.csv` with the columns `path`, `source`, `task` and `resolved`.
"""

import csv
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

PROGRAM = Path(sys.executable).with_name("checkrein")


def main(folder: Path) -> None:
    labels = folder / "labels.csv"
    files = defaultdict(list)
    with labels.open(encoding="utf-8-sig", newline="") as table:
        for row in csv.DictReader(table):
            if row["resolved"]:
                files[row["source"]].append(folder / row["path"])
    for source, paths in files.items():
        print(f"===== {source}", flush=True)
        with TemporaryDirectory() as data:
            subprocess.run([PROGRAM, "replay", "--data", data, *paths], check=True, stdout=subprocess.DEVNULL)
            subprocess.run([PROGRAM, "learn", "--data", data, "--outcomes", labels], check=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
