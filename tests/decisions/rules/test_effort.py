import pytest

from tests.support.events import SIMPLE, Run, answered, asks, edited, event, observed, ran, started

FAILS = ran("pytest tests/test_tax.py", "FAILED tests/test_tax.py::test_rate - assert 19 == 20", 1)
FIX = edited("tax.py", "19", "21")


@pytest.mark.parametrize(
    ("start", "effort"),
    [
        ({}, "standard"),
        ({"classification": SIMPLE}, "lite"),
        ({"classification": {**SIMPLE, "uncertainty": "medium"}}, "standard"),
        ({"classification": {"blast_radius": "local"}}, "standard"),
        ({"max_effort": "lite"}, "lite"),
        ({"effort": "High_Assurance", "max_effort": "standard"}, "standard"),
    ],
)
def test_where_a_run_starts(start, effort):
    decision = Run().send(started(**start))
    assert (decision.action, decision.effort_before, decision.effort_after) == ("continue", effort, effort)


@pytest.mark.parametrize(
    ("effort", "signals", "action", "after"),
    [
        ("lite", ["risk_exceeds_authority"], "ask_user", "high_assurance"),
        ("lite", ["human_decision_required", "budget_exhausted"], "ask_user", "lite"),
        ("lite", ["next_action_is_not_reversible", "quality_floor_at_risk"], "ask_user", "high_assurance"),
        ("lite", ["budget_exhausted", "repeated_validation_failure"], "stop", "lite"),
        ("lite", ["budget_exhausted", "low_confidence"], "ask_user", "lite"),
        ("lite", ["repeating_without_progress", "repeated_validation_failure"], "handoff", "lite"),
        ("lite", ["security_privacy_or_compliance_risk"], "escalate", "high_assurance"),
        ("lite", ["quality_floor_at_risk", "low_confidence"], "escalate", "standard"),
        ("high_assurance", ["quality_floor_at_risk"], "ask_user", "high_assurance"),
        ("lite", ["low_confidence", "conflicting_requirements"], "escalate", "standard"),
        ("high_assurance", ["low_confidence"], "continue", "high_assurance"),
        ("standard", ["sufficient_quality_reached", "missing_required_context"], "stop", "standard"),
        ("high_assurance", ["scope_became_local"], "deescalate", "standard"),
        ("high_assurance", ["scope_became_local", "risk_confirmed_low"], "deescalate", "lite"),
        ("high_assurance", ["overplanning"], "deescalate", "lite"),
        ("standard", ["overplanning", "missing_required_context"], "nudge", "standard"),
        ("lite", ["context_without_gain"], "nudge", "lite"),
        ("lite", ["risk_confirmed_low"], "continue", "lite"),
    ],
)
def test_the_first_matching_row_decides(effort, signals, action, after):
    decision = Run(started(effort=effort)).send(observed(*signals))
    assert (decision.action, decision.effort_after, set(decision.signals)) == (action, after, set(signals))


def test_an_undecided_signal_is_new_when_it_comes_to_block():
    run = Run(started(effort="lite"), observed("missing_required_context"))
    assert run.action(observed("missing_required_context", blocking=True)) == "escalate"
    assert run.action(observed("missing_required_context", blocking=True)) == "continue"
    assert run.action(observed("missing_required_context"), observed("risk_confirmed_low")) == "continue"


def test_found_context_clears_missing_context_only_in_a_later_event():
    run = Run()
    assert run.action(observed("missing_required_context", "required_context_found", blocking=True)) == "escalate"
    assert run.action(observed("required_context_found")) == "deescalate"


def test_an_approval_clears_the_excess_of_authority():
    run = Run(observed("risk_exceeds_authority"), answered())
    assert run.action(observed("risk_confirmed_low")) == "deescalate"


def test_only_the_users_change_of_effort_is_adopted():
    run = Run(event("effort.changed", effort="lite", by="runtime"))
    assert run.state.effort == "standard"
    run.send(event("effort.changed", effort="lite", by="user"))
    assert run.state.effort == "lite"


def test_a_check_escalates_after_a_fix_and_gives_the_effort_back_when_it_passes():
    run = Run()
    assert run.action(FAILS) is None
    assert run.action(FAILS) is None
    raised = run.send(FIX, FAILS)
    assert (raised.action, raised.derived_signals[0]) == ("escalate", "test_or_validation_failure")
    assert run.action(ran("ruff check .", "All checks passed!")) is None
    lowered = run.send(edited("tax.py", "21", "20"), ran("pytest", "31 passed in 2.1s"))
    assert (lowered.action, lowered.effort_after) == ("deescalate", "standard")


def test_a_passing_check_does_not_lower_effort_that_it_never_raised():
    run = Run(started(effort="high_assurance"), FAILS, FIX, FAILS)
    assert run.action(ran("pytest tests/test_tax.py", "1 passed")) is None
    assert (run.state.effort, run.state.active) == ("high_assurance", {})


def test_a_script_that_the_run_wrote_is_a_check():
    crash = ran("python repro.py", "Traceback (most recent call last):\n  File 'x'\nKeyError: 'id'", 1)
    assert Run(crash, FIX).action(crash) is None
    assert Run(ran("echo 'import app' > repro.py"), crash, FIX).action(crash) == "escalate"


def test_a_missing_runner_is_debugged_once():
    missing = ran("pytest", "bash: pytest: command not found", 127)
    run = Run()
    assert (run.send(missing).impact_level, run.action(FIX, missing)) == ("environment", None)


def test_the_next_task_of_a_conversation_starts_afresh_unless_a_reported_signal_blocks():
    next_task = (event("answer.given", text="word " * 50), event("user.prompted", text="Now the docs"))
    derived = Run(FAILS, FIX, FAILS, *next_task)
    assert (derived.state.effort, derived.state.active) == ("standard", {})
    assert Run(observed("low_confidence"), *next_task).state.effort == "high_assurance"


@pytest.mark.parametrize(
    ("budget", "spending", "count"),
    [
        ({"tool_calls": 3}, lambda n: ran(f"ls {n}"), 3),
        ({"tokens": 250}, lambda n: event("model.responded", input_tokens=90, output_tokens=10), 3),
        ({"cost_usd": 1}, lambda n: event("model.responded", cost_usd=0.1), 10),
        ({"revisions": 2}, lambda n: edited("a.py", f"{n}", f"{n + 1}"), 2),
        ({"seconds": 90}, lambda n: event("model.responded", time=1000 + 30 * (n + 1)), 3),
    ],
)
def test_a_budget_stops_the_event_that_reaches_it_and_is_granted_again(budget, spending, count):
    run = Run(started(budget=budget, time=1000))
    expected = [None] * (count - 1) + ["stop"]
    assert [run.action(spending(n)) for n in range(count)] == expected
    assert run.send(asks("ls")).held
    run.send(answered())
    assert [run.action(spending(n)) for n in range(count, 2 * count)] == expected


def test_an_approval_can_bring_a_new_budget():
    run = Run(started(budget={"tool_calls": 1}), ran("ls a"), answered(budget={"tool_calls": 2}))
    assert [run.action(ran("ls b")), run.action(ran("ls c"))] == [None, "stop"]


def test_a_message_reported_in_parts_is_spent_once():
    part = event("model.responded", message_id="m", input_tokens=600)
    assert Run(started(budget={"tokens": 1000}), part).action(part) is None


def test_a_budget_outranked_by_a_calls_own_flags_still_stops_the_run():
    run = Run(started(budget={"seconds": 10}, time=100))
    assert run.action(asks("git push --force", time=200)) == "ask_user"
    assert run.action(asks("ls", time=201)) == "stop"
