"""The views over entries that the real rules made."""

from tests.support.entries import query
from tests.support.events import answered, edited, event, observed, proposed, ran, replay_events, started

FAILS = ran("pytest -q", "FAILED tests/test_cart.py::test_total - KeyError: 'price'\n1 failed in 0.31s", 1)
PASSES = ran("pytest -q", "1 passed in 0.2s")
DOUBT = [observed("low_confidence"), observed("risk_confirmed_low", cleared=["low_confidence"])]
RUNS = {
    "needless_escalation": [FAILS, edited("a.py", "x", "y"), FAILS, edited("a.py", "y", "z"), PASSES],
    "never_lowered": [started(), observed("risk_confirmed_low"), event("effort.changed", effort="standard")],
    "flapping": DOUBT * 2,
    "checkpoints": [item for n in range(10) for item in (proposed("migration", paths=[f"{n}.sql"]), answered())],
    "stuck": [ran("cat a.yaml", "cat: a.yaml: No such file or directory", 1)] * 20,
}


def test_findings(tmp_path):
    replay_events([{**item, "run_id": run_id} for run_id, events in RUNS.items() for item in events], tmp_path)
    assert query(tmp_path, "SELECT run_id, pattern FROM over_escalation") == [
        ("flapping", "flapping"),
        ("needless_escalation", "needless_escalation"),
        ("never_lowered", "never_lowered"),
        (None, "rubber_stamp"),
    ]
    assert query(tmp_path, "SELECT run_id, signal, action, step + calls_after FROM waste") == [
        ("stuck", "repeating_without_progress", "ask_user", 20)
    ]
    assert query(tmp_path, "SELECT occurrences FROM failure_signatures") == [(20,), (2,)]
