"""`make test` stops before its first test unless both of its processes list the same tests."""

import os
import subprocess
import sys
from pathlib import Path


def listed(hash_seed):
    collected = subprocess.run(
        [sys.executable, "-m", "pytest", "--collect-only", "--quiet"],
        cwd=Path(__file__).parents[1],
        env={**os.environ, "PYTHONHASHSEED": hash_seed, "PYTEST_ADDOPTS": ""},
        capture_output=True,
        text=True,
    )
    assert collected.returncode == 0, collected.stdout
    return [line for line in collected.stdout.splitlines() if "::" in line]


def test_no_name_of_a_test_depends_on_the_clock_or_the_order_of_a_set():
    first, later = listed("1"), listed("2")
    assert first
    assert first == later
