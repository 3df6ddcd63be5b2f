from tests.support.entries import Life, decision, query, store_lives


def test_a_run_is_summed_up(tmp_path):
    life = (
        Life(effort="lite")
        .add("run.started", decision("continue"), project="shop", derived={"place": {"source": "/logs/a.jsonl"}})
        .add("tool.requested", decision("continue"), runtime="cli", model="m1", task_id="t", parent_run_id="p")
        .calls(2)
        .add("signals.observed", decision("escalate"), decided="standard", model="m2")
        .add("signals.observed", decision("ask_user", route="main_agent", rule="ask"), decided="high_assurance")
        .add("signals.observed", decision("deescalate"), decided="standard")
        .add("run.ended", outcome="failed")
        .add("signals.observed", decision("stop", rule="budget"))
        .add("tool.requested", decision("ask_user", rule="ask", held=True))
        .add("run.ended", outcome="succeeded")
    )
    store_lives(tmp_path, life)
    expected = {
        "source": "/logs/a.jsonl", "project": "shop", "runtime": "cli", "model": "m1", "task_id": "t",
        "parent_run_id": "p", "tool_calls": 2, "failed_calls": 0, "initial_effort": "lite", "final_effort": "standard",
        "escalation_count": 2, "deescalation_count": 1, "stop_reason": "budget", "human_checkpoint": True,
        "outcome": "succeeded",
    }  # fmt: skip
    assert query(tmp_path, f"SELECT {', '.join(expected)} FROM runs") == [tuple(expected.values())]


def test_a_run_without_a_start_began_at_the_effort_before_its_first_decision(tmp_path):
    store_lives(tmp_path, Life().add("signals.observed", decision("escalate"), decided="high_assurance"))
    assert query(tmp_path, "SELECT initial_effort, stop_reason, human_checkpoint FROM runs") == [
        ("standard", None, False)
    ]


def test_usage_counts_once_for_each_message_and_unknown_is_null(tmp_path):
    priced = Life("priced")
    for output in (2, 50, 7):
        priced.add("model.responded", message_id="m", input_tokens=100, output_tokens=output, cost_usd=output / 100)
    for _ in range(2):
        priced.add("model.responded", input_tokens=10, cached_tokens=4)
    unpriced = Life("unpriced").add("model.responded", message_id="m", input_tokens=1)
    store_lives(tmp_path, priced, unpriced, Life("silent").calls(1))
    columns = "run_id, input_tokens, cached_tokens, output_tokens, cost_usd, unpriced_replies"
    assert query(tmp_path, f"SELECT {columns} FROM runs") == [
        ("silent", None, None, None, None, 0),
        ("unpriced", 1, None, None, None, 1),
        ("priced", 120, 8, 50, 0.5, 2),
    ]
