import pytest

from tests.support.events import Run, answered, asks, event, observed, proposed, started

SCOPE = {"allowed_paths": ["app/", "*.md"], "denied_paths": ["vault/**", "*.key", "!public.key"]}
FORCE = asks("git push --force origin main")


def scoped(**fields):
    return Run(started(workspace="/srv/shop", scope=SCOPE, **fields))


def permission(action, **fields):
    return event("permission.decided", action=action, **fields)


def assessment(decision, **fields):
    return event("architecture.impact.completed", decision=decision, **fields)


@pytest.mark.parametrize(
    ("flags", "action", "level"),
    [
        (["destructive", "policy_violation"], "refuse", "policy"),
        (["needs_user_input", "policy_boundary"], "ask_user", "policy"),
        (["credentials", "product_behavior"], "ask_user", "product"),
        (["new_subsystem", "shared_state"], "ask_user", "permission"),
        (["contract", "architecture_decision"], "architecture_assessment", "architecture"),
        (["high_risk", "data_schema"], "architecture_assessment", "interface"),
        (["unapproved_network"], "ask_permission", "permission"),
        ([], "continue", "implementation"),
    ],
)
def test_the_first_row_with_a_flag_decides(flags, action, level):
    decision = Run().send(proposed(*flags))
    assert (decision.action, decision.impact_level, set(decision.signals)) == (action, level, set(flags))


@pytest.mark.parametrize(
    ("path", "signals"),
    [
        ("app/cart.py", ()),
        ("./app/deep/../cart.py", ()),
        ("/srv/shop/docs/guide.md", ()),
        ("app\\cart.py", ()),
        ("app/public.key", ()),
        ("app/../setup.py", ("outside_scope",)),
        ("../other/app/cart.py", ("outside_scope",)),
        ("/srv/shop-old/notes.md", ("outside_scope",)),
        ("app/signing.key", ("denied_path",)),
        ("vault", ("denied_path", "outside_scope")),
        ("../shop/vault/token", ("denied_path", "outside_scope")),
        ("/etc/ssl/site.key", ("denied_path", "outside_scope")),
    ],
)
def test_paths_are_resolved_before_they_meet_the_scope(path, signals):
    assert scoped().send(proposed(paths=[path])).signals == signals


def test_reading_is_free_outside_the_scope_but_not_in_a_denied_path():
    assert scoped().action(asks("cat setup.py")) == "continue"
    assert scoped().send(asks("cd vault && cat token")).signals == ("denied_path",)


def test_a_malformed_pattern_does_not_hide_the_others():
    run = Run(started(scope={"denied_paths": ["trailing\\", "[z-a]", "vault/"]}))
    assert run.action(proposed(paths=["vault/token"])) == "ask_user"


@pytest.mark.parametrize(
    ("workspace", "command", "action"),
    [
        ("/srv/shop", "rm -rf /srv/shop/build /tmp/out", "continue"),
        ("/srv/shop", "rm -rf ../other", "ask_user"),
        ("/srv/shop", "rm -rf /tmp/../data", "ask_user"),
        ("/srv/shop", "rm -rf ~/photos", "ask_user"),
        (None, "rm -rf /srv/shop/build", "continue"),
        (None, "rm -rf ~", "ask_user"),
        (None, "rm -rf /", "ask_user"),
    ],
)
def test_deleting_is_destructive_only_beyond_the_workspace(workspace, command, action):
    assert Run(started(workspace=workspace)).action(asks(command)) == action


def test_an_approval_covers_one_equal_call():
    run = Run(FORCE)
    assert run.send(FORCE).held
    run.send(answered())
    assert run.action(asks("git push --force origin release")) == "ask_user"
    assert [run.action(FORCE), run.action(FORCE)] == ["continue", "ask_user"]


def test_an_approval_does_not_cover_a_call_whose_input_is_unknown():
    blind = event("tool.requested", tool="sql", flags=["destructive"])
    assert Run(blind, answered()).action(blind) == "ask_user"


def test_each_row_is_asked_about_once():
    change = proposed("migration", "data_schema", paths=["db/7.sql"])
    run = Run(change, answered())
    assert run.action(change) == "architecture_assessment"
    assert run.action(assessment("requires_user_confirmation")) == "ask_user"
    assert run.action(answered(), change) == "continue"


def test_an_approval_waits_while_another_halt_holds_the_call():
    run = Run(FORCE, answered(), observed("human_decision_required"))
    assert run.send(FORCE).held
    assert run.action(answered(), FORCE) == "continue"


def test_a_denied_flag_sends_the_run_another_way():
    run = Run(FORCE)
    decision = run.send(answered(False))
    assert (decision.action, decision.steps, run.action(FORCE)) == ("retry", ("other_path",), "ask_user")


def test_a_prompt_ends_every_halt_and_approves_nothing():
    run = Run(FORCE, proposed("policy_violation"), event("user.prompted", text="Leave that"))
    assert len(run.entries[-1].closed) == 2
    assert run.action(asks("make")) == "continue"
    assert not run.send(FORCE).held


def test_an_answer_names_its_halt():
    run = Run()
    first = run.send(observed("human_decision_required"))
    run.send(event("task.blocked", impact_level="permission"))
    assert run.send(answered(decision_id=first.id)).halt_id == first.id
    assert run.action(asks("make")) == "ask_permission"


def test_one_answer_settles_a_question_that_was_asked_twice():
    run = Run(observed("human_decision_required"), observed("human_decision_required"), answered())
    assert run.action(asks("make")) == "continue"


def test_an_answer_to_an_unknown_halt_ends_nothing():
    run = Run(observed("human_decision_required"), answered(decision_id="elsewhere"))
    assert run.send(asks("make")).held


def test_a_halt_outlasts_any_number_of_risky_calls():
    run = Run(observed("human_decision_required"), *[asks(f"git push --force origin b{n}") for n in range(40)])
    assert run.send(asks("ls")).held


def test_a_retry_ends_a_stop_and_keeps_the_scope():
    run = scoped()
    run.send(observed("sufficient_quality_reached"), started())
    assert run.action(asks("ls")) == "stop"
    assert run.action(event("run.ended"), started(), asks("ls")) == "continue"
    assert run.action(proposed(paths=["setup.py"])) == "ask_permission"


@pytest.mark.parametrize(
    ("grant_scope", "actions"),
    [("none", ["ask_permission"]), ("once", ["continue", "ask_permission"]), ("project", ["continue"] * 3)],
)
def test_how_long_a_grant_lasts(grant_scope, actions):
    run = scoped()
    run.send(permission("allow", grant_scope=grant_scope, paths=["/srv/shop/tools"]))
    assert [run.action(proposed(paths=["tools/build.py"])) for _ in actions] == actions


def test_a_grant_covers_what_was_asked_about():
    change = proposed("high_risk")
    run = Run(change, permission("allow"))
    assert [run.action(change), run.action(change)] == ["continue", "ask_permission"]


def test_a_question_from_the_permission_engine_is_about_the_same_change():
    change = proposed(paths=["setup.py"])
    assert scoped().action(change, permission("ask_user"), answered(), change) == "continue"


def test_no_grant_opens_a_denied_path():
    assert scoped().action(permission("allow", paths=["vault/token"])) == "ask_user"


def test_a_block_goes_to_the_main_agent():
    assert Run().send(permission("block")).route == "main_agent"


def test_a_silent_assessment_at_product_level_still_asks():
    run = Run(proposed("contract"))
    assert run.action(asks("grep -r total app")) == "continue"
    assert run.action(assessment("silent_continue", impact_level="product")) == "ask_user"


def test_a_product_report_shows_no_paths():
    for subject in (
        proposed("product_behavior", paths=["app/cart.py"]),
        asks("rm app/cart.py", flags=["product_behavior"]),
    ):
        assert "cart.py" not in Run().send(subject).report.model_dump_json()


def test_a_requirement_change_is_reported_with_its_tasks():
    decision = Run().send(
        event("requirement.changed", change="clarification", summary="VAT too", affected_task_ids=["t7"])
    )
    assert (decision.affected_task_ids, "VAT too" in decision.report.what) == (("t7",), True)
