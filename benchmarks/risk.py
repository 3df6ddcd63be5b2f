"""The whole `checkrein risk` command on a generated history, beside `git log --numstat`.

python benchmarks/risk.py [--commits N] [--files N] [--rounds N]
"""

import argparse
import itertools
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(sys.executable).with_name("checkrein")
TARGET = 3
SUBJECTS = ["Extend a part"] * 15 + ["Fix a part"] * 4 + ['Revert "Extend a part"']


def history(commits: int, files: int) -> Iterator[str]:
    """Give input for `git fast-import`. The files are short, which favours `--numstat`."""
    dice = random.Random(1)
    names = [f"part{number % 20}/area{number % 400}/file{number}.py" for number in range(files)]
    lines = [[f"value_{number}_{line} = 0\n" for line in range(20)] for number in range(files)]
    popularity = list(itertools.accumulate(1 / (rank + 10) for rank in range(files)))

    def data(text: str) -> str:
        return f"data {len(text)}\n{text}\n"

    for number in range(commits):
        author = dice.randrange(200)
        yield f"commit refs/heads/main\ncommitter A <{author}@example.com> {1_500_000_000 + 600 * number} +0000\n"
        yield data(dice.choice(SUBJECTS))
        if number == 0:
            owners = "".join(f"/part{area % 20}/area{area}/ @org/team{area % 30}\n" for area in range(380))
            yield f"M 644 inline CODEOWNERS\n{data(owners + '*.md @org/docs')}"
        count = 100 if number % 500 == 499 else dice.choice((1, 1, 1, 2, 2, 3, 4, 8))
        chosen = (
            range(files) if number == 0 else sorted(set(dice.choices(range(files), cum_weights=popularity, k=count)))
        )
        for file in chosen:
            if number and dice.random() < 0.01:
                yield f"D {names[file]}\n"
                names[file] = f"{names[file].rpartition('/')[0]}/file{file}_{number}.py"
            lines[file][dice.randrange(20)] = f"value_{file} = {number}\n"
            yield f"M 644 inline {names[file]}\n{data(''.join(lines[file]))}"


def seconds(*command: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commits", type=int, default=50_000)
    parser.add_argument("--files", type=int, default=5_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        repo, store, out = (Path(name) / part for part in ("repo", "store", "risk.json"))
        subprocess.run(["git", "init", "-q", "-b", "main", repo], check=True)
        stream = "".join(history(options.commits, options.files)).encode()
        subprocess.run(["git", "-C", repo, "fast-import", "--quiet"], input=stream, check=True)
        seconds("git", "-C", repo, "repack", "-adf")  # as a clone is packed; fast-import's packs are slow to read
        seconds(PROGRAM, "replay", ROOT / "examples/two-weeks", "--data", store)
        rounds = [
            (
                seconds("git", "-C", repo, "log", "--numstat"),
                seconds(PROGRAM, "risk", repo, "--data", store, "--out", out),
            )
            for _ in range(options.rounds)
        ]
        written = json.loads(out.read_bytes())
    theirs, ours = map(statistics.median, zip(*rounds, strict=True))
    print(f"Scored {len(written['paths']):,} files from {written['commits']:,} of {options.commits:,} commits")
    print(f"git log --numstat {theirs:.1f} s, checkrein risk {ours:.1f} s: {ours / theirs:.2f} times, target {TARGET}")
    return int(ours > TARGET * theirs)


if __name__ == "__main__":
    sys.exit(main())
