"""A live agent from its first wasted call to a person's approval, with every part real."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from checkrein import Client, Halted
from tests.support.alertmanager import alertmanager  # noqa: F401
from tests.support.broker import PATIENCE_SECONDS, wait_until
from tests.support.cli import checkrein
from tests.support.gateway import serve  # noqa: F401

ALERTS = """
[outputs.operators]
type = "alertmanager"
url = "{url}"

[rules.stuck]
when = "waste_halt"
"""


class Agent:
    """Repeats a release that fails until somebody repairs the registry."""

    def __init__(self):
        self.story = []
        self.registry_is_up = False

    def bash(self, command):
        self.story.append("call")
        if self.registry_is_up:
            return {"stdout": "released", "exit_code": 0}
        return {"stderr": "ConnectionRefusedError: [Errno 111] Connection refused", "exit_code": 1}

    def work(self, client):
        with client.run("release", on_decision=lambda decision: self.story.append(decision.action)) as run:
            bash = run.tool(self.bash)
            for _ in range(20):
                try:
                    if bash("./release.sh")["exit_code"] == 0:
                        return "released"
                except Halted as halted:
                    self.story.append("waits")
                    assert run.wait_for_answer(halted.decision, 2 * PATIENCE_SECONDS)
        return "gave up"


@pytest.fixture(params=["embedded", pytest.param("kafka", marks=pytest.mark.broker)])
def live(request, serve, alertmanager, tmp_path):  # noqa: F811
    alerts = tmp_path / "alerts.toml"
    alerts.write_text(ALERTS.format(url=alertmanager.url))
    if request.param == "embedded":
        return serve("--alerts", alerts)
    pipeline = request.getfixturevalue("pipeline")
    pipeline.start("worker")
    pipeline.start("sink", "--alerts", alerts)
    gateway = serve(pipeline=pipeline)
    wait_until(lambda: gateway.get("/healthz").status == 200 and (gateway.data / "audit.duckdb").exists())
    return gateway


def test_a_loop_is_nudged_halted_alerted_approved_and_audited(live, alertmanager, record_property):  # noqa: F811
    agent = Agent()
    with Client(live.url, deadline=PATIENCE_SECONDS, fail_closed=True) as client, ThreadPoolExecutor(2) as pool:
        working = pool.submit(agent.work, client)
        wait_until(lambda: "waits" in agent.story or working.done())
        halted = time.monotonic()
        until_halt = ["call", "call", "call", "nudge", "call", "call", "ask_user", "waits"]
        assert agent.story == until_halt

        wait_until(alertmanager.alerts)
        record_property("seconds_to_alert", time.monotonic() - halted)
        (alert,) = alertmanager.alerts()
        assert alert["labels"]["alertname"] == "stuck"
        assert "release.sh" in " ".join(alert["annotations"].values())
        assert agent.story == until_halt

        agent.registry_is_up = True
        ((checkpoint,),) = live.query("SELECT id FROM checkpoints WHERE status = 'pending'")
        approving = pool.submit(checkrein, "approve", checkpoint, "--by", "operator", **live.variables)
        assert working.result() == "released", approving.result().stderr
        ended = time.monotonic()
        wait_until(lambda: live.query("SELECT outcome FROM runs") == [("succeeded",)])
        record_property("seconds_to_duckdb", time.monotonic() - ended)
        assert approving.result().returncode == 0, approving.result().stderr

    assert client.dropped == 0
    assert live.query("SELECT run_id, tool_calls, human_checkpoint FROM runs") == [("release", 6, True)]
    told = "SELECT action, step FROM decisions WHERE NOT held AND (action <> 'continue' OR rule = 'human.approved')"
    assert live.query(f"{told} ORDER BY time") == [("nudge", 3), ("ask_user", 5), ("continue", 5)]
    assert live.query("SELECT id, status, answered_by FROM checkpoints") == [(checkpoint, "approved", "operator")]
    wait_until(lambda: live.query("SELECT rule, status FROM alerts") == [("stuck", "resolved")])
    record_property("seconds_to_resolved_alert_in_duckdb", time.monotonic() - ended)
    wait_until(lambda: alertmanager.alerts() == [])
