"""Events a second of `checkrein replay`, beside only unpacking and parsing the same files.

python benchmarks/replay.py FOLDER...

Replay runs as the command, into an empty store, so its time includes start-up and publishing.
"""

import argparse
import contextlib
import gzip
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb


def parse_only(folders: list[Path]) -> None:
    for path in (path for folder in folders for path in folder.rglob("*") if path.is_file()):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for document in content.splitlines() if ".jsonl" in path.suffixes else [content]:
            with contextlib.suppress(ValueError):
                json.loads(document)


def replay(folders: list[Path], data: Path) -> None:
    command = [Path(sys.executable).with_name("checkrein"), "replay", *folders, "--data", data]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode > 1:
        sys.exit(done.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER", help="recorded runs")
    folders = parser.parse_args().folders
    with tempfile.TemporaryDirectory() as data:
        began = time.perf_counter()
        parse_only(folders)
        parsed = time.perf_counter()
        replay(folders, Path(data))
        replayed = time.perf_counter()
        with duckdb.connect(Path(data) / "audit.duckdb", read_only=True) as store:
            [(events,)] = store.execute("SELECT count(*) FROM events").fetchall()
    print(
        f"{events:,} events; replay's peak memory {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024} MB"
    )
    for name, seconds in (("gzip and json.loads", parsed - began), ("checkrein replay", replayed - parsed)):
        print(f"{name:<22}{seconds:6.1f} s {events / seconds:>9,.0f} events/s")


if __name__ == "__main__":
    main()
