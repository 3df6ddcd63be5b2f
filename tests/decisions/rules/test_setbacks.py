import pytest

from tests.support.events import Run, answered, event, started


def failed(kind, message="the queue went away"):
    return event("task.failed", error_kind=kind, message=message)


@pytest.mark.parametrize(
    ("kind", "actions", "level"),
    [
        ("Transient", ["retry", "retry", "retry", "debug", "ask_user", "ask_user"], "implementation"),
        ("resource", ["retry_serial", "debug", "ask_user"], "implementation"),
        ("environment", ["debug", "ask_user"], "environment"),
        ("permission", ["ask_permission"], "permission"),
        ("policy", ["refuse"], "policy"),
        (None, ["retry", "debug", "architecture_assessment"], "architecture"),
    ],
)
def test_a_failure_climbs_its_ladder(kind, actions, level):
    run = Run()
    assert [run.action(failed(kind)) for _ in actions] == actions
    assert run.decisions[-1].impact_level == level


def test_a_new_cause_starts_at_the_bottom():
    assert Run(failed("logic", "KeyError: 'a'")).action(failed("logic", "KeyError: 'b'")) == "retry"


def test_retries_have_a_budget_that_an_approval_renews():
    run = Run(started(budget={"retries": 2}))
    assert [run.action(failed("transient", f"KeyError: '{name}'")) for name in "abc"] == ["retry", "retry", "ask_user"]
    assert run.action(answered(), failed("transient", "KeyError: 'd'")) == "retry"


@pytest.mark.parametrize(
    ("mode", "fields", "action"),
    [
        ("high", {"fix": "failed", "invalidates_architecture": True}, "architecture_assessment"),
        ("high", {"fix": "unsupported"}, "ask_user"),
        ("low", {}, "debug"),
        ("high", {"fix": "allowlisted"}, "continue"),
        ("high", {"fix": "allowlisted", "flags": ["system_sensitive"]}, "ask_user"),
        ("high", {"fix": "manual"}, "ask_permission"),
        ("low", {"fix": "allowlisted"}, "ask_user"),
    ],
)
def test_the_environment_table(mode, fields, action):
    assert (
        Run(started(permission_mode=mode)).action(event("environment.blocked", reason="no linker", **fields)) == action
    )


def test_a_blocker_goes_to_a_person_when_its_reason_comes_back():
    run = Run()
    reasons = ["No disk space", "no display", "no  disk space"]
    actions = [run.action(event("task.blocked", impact_level="environment", reason=reason)) for reason in reasons]
    assert actions == ["debug", "debug", "ask_user"]


def test_a_blockers_own_words_make_the_report():
    options = [{"label": "Round up", "tradeoff": "customers pay more"}]
    blocker = {"reason": "Rounding is unspecified", "options": options, "suggested_default": "Round half even"}
    report = Run().send(event("task.blocked", impact_level="product", evidence_refs=["tax.py:3"], **blocker)).report
    assert "Rounding is unspecified" in report.what
    assert (report.recommendation, report.alternatives) == ("Round half even", ("Round up: customers pay more",))
    assert "tax.py" not in report.evidence
