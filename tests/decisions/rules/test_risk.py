import pytest

from tests.support.events import Run, answered, asks, event, proposed, started

PAY = {"path": "src/pay.py", "owners": ["@org/pay"], "reason": "4 fixes"}
POLICY = {"risk": {"paths": [PAY, {"path": "src/tax.py"}]}}


def run(**fields):
    return Run(started(workspace="/w", **fields), policy=POLICY)


def edits(path, new="b", **fields):
    return event(
        "tool.requested", tool="Edit", input={"file_path": path, "old_string": "a", "new_string": new}, **fields
    )


@pytest.mark.parametrize(
    "change",
    [
        proposed(paths=["README.md", "./src/pay.py"]),
        edits("/w/src/pay.py"),
        edits("src\\pay.py"),
        asks("echo x >> src/pay.py"),
        asks("cd src && sed -i s/a/b/ p*.py"),
        asks("rm -r src"),
        asks("mv src/pay.py src/old.py"),
    ],
)
def test_a_change_is_flagged_and_its_report_names_owners_and_reason(change):
    decision = run().send(change)
    assert (decision.action, decision.signals) == ("ask_permission", ("high_risk",))
    assert "src/pay.py is risky to change: 4 fixes." in decision.report.why
    assert decision.report.why.endswith("Owners: @org/pay.")


@pytest.mark.parametrize(
    "other",
    [
        asks("cat src/pay.py"),
        asks("cp src/pay.py /tmp/copy.py"),
        asks("mkdir -p src"),
        asks("rm *.py src/*.pyc"),
        asks("git add src/pay.py"),
        event("tool.requested", tool="Read", input={"file_path": "/w/src/pay.py"}),
        edits("lib/src/pay.py"),
        edits("/other/src/pay.py"),
        proposed(paths=["src/new.py"]),
    ],
)
def test_reads_and_other_paths_are_not_flagged(other):
    assert run().send(other).rule == "scope.silent"


@pytest.mark.parametrize("yes", [answered(), event("permission.decided", action="allow")])
def test_one_approval_covers_the_path_for_the_run(yes):
    one = run()
    one.send(proposed(paths=["src/pay.py"]), yes)
    for new in "bc":
        decision = one.send(edits("src/pay.py", new))
        assert (decision.rule, decision.signals) == ("scope.approved", ("high_risk",))
    assert one.action(edits("src/pay.py", flags=["high_risk"])) == "ask_permission"
    assert one.send(edits("src/tax.py")).report.why.endswith("No owner is named.")


def test_a_denial_or_an_approval_of_something_else_covers_nothing():
    assert run().action(edits("src/pay.py"), answered(False), edits("src/pay.py")) == "ask_permission"
    one = run()
    assert "@org/pay" in one.send(edits("src/pay.py", flags=["migration"])).report.why
    assert one.action(answered(), edits("src/pay.py", "c")) == "ask_permission"


def test_in_high_mode_it_is_announced_with_its_owners():
    decision = run(permission_mode="high").send(edits("src/pay.py"))
    assert (decision.action, decision.steps) == ("continue", ("announce",))
    assert "@org/pay" in decision.report.why


def test_a_project_has_its_own_list():
    policy = {**POLICY, "projects": {"blog": {"risk": {"paths": [{"path": "post.py"}]}}}}
    actions = [Run(started(project="blog"), policy=policy).action(edits(path)) for path in ("src/pay.py", "post.py")]
    assert actions == ["continue", "ask_permission"]
