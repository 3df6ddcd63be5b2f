from tests.support.entries import Life, decision, query, store_lives

REPEATING, CONTEXT = "repeating_without_progress", "context_without_gain"
COLUMNS = "run_id, signal, step, action, calls_after, tokens_after, cost_after"


def wasteful(life, action, episode, signal=REPEATING, **fields):
    return life.add("tool.finished", decision(action, kind="waste", episode=episode, signals=[signal], **fields))


def reply(life, message_id, **fields):
    return life.add("model.responded", message_id=message_id, input_tokens=100, output_tokens=10, **fields)


def test_an_episode_runs_from_its_first_decision_to_its_last(tmp_path):
    life = reply(Life().calls(2), "before", cost_usd=9)
    wasteful(life, "nudge", 1, CONTEXT)
    reply(reply(reply(life, "before", cost_usd=9), "after", cost_usd=0.5), "after", cost_usd=0.5)
    wasteful(life, "ask_user", 1)
    wasteful(life, "handoff", 1, held=True)
    life.add("human.responded", decision("cancel", kind="waste"))
    wasteful(life, "nudge", 2)
    store_lives(tmp_path, life)
    assert query(tmp_path, f"SELECT {COLUMNS} FROM waste") == [
        ("run", CONTEXT, 3, "ask_user", 3, 110, 0.5),
        ("run", REPEATING, 6, "nudge", 0, 0, 0.0),
    ]


def test_what_was_not_recorded_is_null(tmp_path):
    unpriced = reply(wasteful(Life("unpriced"), "nudge", 1), "m")
    store_lives(tmp_path, wasteful(Life("silent"), "nudge", 1).calls(4), unpriced)
    assert query(tmp_path, "SELECT run_id, calls_after, tokens_after, cost_after FROM waste") == [
        ("unpriced", 0, 110, None),
        ("silent", 4, None, None),
    ]


def test_a_total_stated_before_the_first_call_does_not_say_what_was_spent_later(tmp_path):
    total = reply(Life("total"), "whole run", cost_usd=2).calls(1)
    by_step = reply(reply(Life("by step"), "first", cost_usd=1).calls(1), "second", cost_usd=1)
    store_lives(tmp_path, *(wasteful(life, "nudge", 1).calls(3) for life in (total, by_step)))
    assert query(tmp_path, "SELECT run_id, calls_after, tokens_after, cost_after FROM waste") == [
        ("by step", 3, 0, 0.0),
        ("total", 3, None, None),
    ]


def test_lives_have_their_own_episodes_and_other_kinds_have_none(tmp_path):
    lives = [wasteful(Life(life=name), "nudge", 1) for name in ("first", "second")]
    store_lives(tmp_path, *lives, Life("other").add("task.failed", decision("ask_user", signals=[REPEATING])))
    assert query(tmp_path, "SELECT run_id FROM waste") == [("run",), ("run",)]


def test_of_several_signals_the_winning_rule_names_the_episode(tmp_path):
    made = decision("nudge", kind="waste", signals=["low_confidence", CONTEXT, REPEATING], rule=f"waste.{REPEATING}")
    store_lives(tmp_path, Life().add("signals.observed", made))
    assert query(tmp_path, "SELECT signal FROM waste") == [(REPEATING,)]


def test_a_run_counts_what_follows_its_first_episode_once(tmp_path):
    life = reply(wasteful(Life(), "nudge", 1, CONTEXT), "a", cost_usd=1)
    reply(wasteful(wasteful(life, "nudge", 2), "handoff", 2), "b", cost_usd=2)
    store_lives(tmp_path, reply(life, "no price"), Life("healthy").calls(3))
    assert query(tmp_path, "SELECT cost_after, unpriced_replies FROM waste") == [(3, 1), (2, 1)]
    assert query(tmp_path, "SELECT * EXCLUDE (what, time, project, runtime, model) FROM wasted_runs") == [
        ("run", 2, CONTEXT, 1, True, 2, 330, 3, 1)
    ]


def test_an_episode_seen_live_and_in_a_sub_agents_transcript_is_one(tmp_path):
    made, call = decision("nudge", kind="waste", episode=1, signals=[REPEATING]), {"agent_id": "x", "call_id": "c"}
    recorded = {"parent_run_id": "run", "derived": {"place": {"source": "a.jsonl"}}}
    transcript = Life("run.agent-x").add("tool.finished", made, **call, **recorded)
    store_lives(tmp_path, Life().add("tool.finished", made, **call), transcript)
    assert query(tmp_path, "SELECT run_id FROM waste") == [("run",)]


def test_which_nudges_worked(tmp_path):
    failure = {"derived": {"ok": False, "signature": "s"}}

    def nudged(name, enforced=True):
        made = decision("nudge", kind="waste", episode=1, signals=[REPEATING], enforced=enforced)
        return Life(name).add("tool.finished", made, **failure)

    store_lives(
        tmp_path,
        nudged("worked").add("tool.finished", **failure).calls(2),
        nudged("relapsed").calls(2).add("tool.finished", **failure),
        wasteful(nudged("relapsed anew").calls(9), "handoff", 2),
        wasteful(nudged("worked long").calls(10), "handoff", 2),
        wasteful(nudged("halted"), "ask_user", 1),
        nudged("ended").calls(2),
        nudged("ended unheard", enforced=False),
    )
    results = query(tmp_path, "SELECT run_id, result FROM waste WHERE step = 1")
    assert len(results) == 7
    assert all(run_id.split()[0] == result for run_id, result in results)
    assert query(tmp_path, "FROM nudges") == [
        ("rule", REPEATING, True, 6, 6, 2, 2, 1, 1, 0.4),
        ("rule", REPEATING, False, 1, 1, 0, 0, 0, 1, None),
    ]
