-- Grain: one row for each decision, held ones included, in the order stored.
-- Answers: What did Checkrein decide, and by which rule?
-- Headlines: run_id, step, action, rule, held, signals, effort_after, time
-- Time: time
-- Streamed: it can be as large as the store.
CREATE VIEW decisions AS
SELECT
    decision_id AS id,
    run_id,
    event_id,
    time,
    step,
    decision_kind AS kind,
    action,
    halts,
    held,
    signals,
    steps,
    route,
    impact_level,
    effort_before,
    effort_after,
    rule,
    enforced,
    policy_version,
    rules_version,
    evidence,
    agent_id,
    call_id,
    task_id,
    coalesce(affected_task_ids, []) AS affected_task_ids,
    report,
    halt_id,
    episode,
    coalesce(derived_signals, []) AS derived_signals,
    coalesce(outranked, []) AS outranked,
    position
FROM stored.entries
WHERE decision_id IS NOT NULL;

COMMENT ON VIEW decisions IS 'One row for each decision. Leave out the held ones when counting.';
COMMENT ON COLUMN decisions.id IS 'Equal for the same events and policy, live or replayed.';
COMMENT ON COLUMN decisions.run_id IS 'The run it is about.';
COMMENT ON COLUMN decisions.event_id IS 'The event it answers.';
COMMENT ON COLUMN decisions.time IS 'The time of that event.';
COMMENT ON COLUMN decisions.step IS 'Tool calls the run has finished, this event''s included.';
COMMENT ON COLUMN decisions.kind IS 'The family of the rule that won: effort, waste or scope.';
COMMENT ON COLUMN decisions.action IS 'What the runtime is to do.';
COMMENT ON COLUMN decisions.halts IS 'Whether the action is a halt.';
COMMENT ON COLUMN decisions.held IS 'True when it only repeats an open halt.';
COMMENT ON COLUMN decisions.signals IS 'The signals and flags behind it.';
COMMENT ON COLUMN decisions.steps IS 'What else to do, such as announce or backup.';
COMMENT ON COLUMN decisions.route IS 'Who is to act on it.';
COMMENT ON COLUMN decisions.impact_level IS 'On scope decisions, how far the matter reaches.';
COMMENT ON COLUMN decisions.effort_before IS 'The decided effort before it.';
COMMENT ON COLUMN decisions.effort_after IS 'The decided effort after it.';
COMMENT ON COLUMN decisions.rule IS 'The stable name of the rule that won.';
COMMENT ON COLUMN decisions.enforced IS 'False in observe mode.';
COMMENT ON COLUMN decisions.policy_version IS 'The hash of the policy it was made under.';
COMMENT ON COLUMN decisions.rules_version IS 'A number that rises when the code decides differently.';
COMMENT ON COLUMN decisions.evidence IS 'Ids of the events that prove it.';
COMMENT ON COLUMN decisions.agent_id IS 'The event''s sub-agent; NULL for the main one.';
COMMENT ON COLUMN decisions.call_id IS 'The event''s tool call.';
COMMENT ON COLUMN decisions.task_id IS 'The event''s task.';
COMMENT ON COLUMN decisions.affected_task_ids IS 'The tasks that the event names as affected.';
COMMENT ON COLUMN decisions.report IS 'For a person: what, why, evidence, recommendation and alternatives.';
COMMENT ON COLUMN decisions.halt_id IS 'The open halt that it repeats or answers.';
COMMENT ON COLUMN decisions.episode IS 'On waste decisions, a number that is equal throughout one episode.';
COMMENT ON COLUMN decisions.derived_signals IS 'Those of the signals that Checkrein derived itself.';
COMMENT ON COLUMN decisions.outranked IS 'Rules that fired too, and lost.';
COMMENT ON COLUMN decisions.position IS 'Its place in the store, which is also its event''s.';
