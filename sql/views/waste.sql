-- Grain: one row for each waste episode, those with most spent after them first.
-- "After" reaches from the episode's first decision to the end of the run, so the figures of one run overlap.
CREATE VIEW waste AS
WITH waste_decisions AS (
    SELECT
        run_id, life, agent_id, position, time, step, action, decision_id, report.what AS what,
        coalesce(episode, -seq) AS episode,  -- a decision outside any episode is one of its own
        list_intersect(signals, [
            'repeating_without_progress', 'repeated_validation_failure', 'context_without_gain',
            'overplanning', 'risky_brevity'
        ]) AS shown,
        -- Of several signals, the one whose rule won.
        coalesce([name FOR name IN shown IF contains(rule, name)][1], list_min(shown)) AS signal
    FROM stored.entries
    WHERE decision_kind = 'waste' AND NOT held AND type <> 'human.responded'
),

episodes AS (
    SELECT
        run_id,
        agent_id,
        min(position) AS position,
        arg_min(signal, position) AS signal,
        arg_min(step, position) AS step,
        arg_max(action, position) AS action,
        arg_min(what, position) AS what,
        arg_min_null(time, position) AS time,
        arg_min(decision_id, position) AS decision_id
    FROM waste_decisions
    GROUP BY run_id, life, agent_id, episode
),

spending AS (
    SELECT run_id, position, 1 AS calls, 0 AS replies, NULL AS tokens, NULL AS cost_usd
    FROM stored.entries
    WHERE type = 'tool.finished'
    UNION ALL
    SELECT run_id, position, 0, 1, coalesce(input_tokens + output_tokens, input_tokens, output_tokens), cost_usd
    FROM stored.replies
),

spent_from_here AS (
    SELECT
        run_id,
        position,
        spending.calls = 1 AS is_call,
        sum(calls) OVER to_the_end AS calls,
        sum(replies) OVER to_the_end AS replies,
        sum(tokens) OVER to_the_end AS tokens,
        sum(cost_usd) OVER to_the_end AS cost_usd
    FROM spending
    WHERE run_id IN (SELECT run_id FROM episodes)
    WINDOW to_the_end AS (PARTITION BY run_id ORDER BY position DESC ROWS UNBOUNDED PRECEDING)
),

-- With no reply after the episode, the amount is zero in a run that records it as it goes, and unknown in any other.
-- Usage that is stated only before the first finished call may be a total, which does not say when it was spent.
nothing_spent AS (
    SELECT run_id, max(tokens) * 0 AS tokens, max(cost_usd) * 0 AS cost_usd
    FROM spent_from_here
    WHERE is_call
    GROUP BY run_id
)

SELECT
    episodes.run_id,
    signal,
    step,
    action,
    coalesce(later.calls, 0)::BIGINT AS calls_after,
    try_cast(if(later.replies > 0, later.tokens, nothing_spent.tokens) AS BIGINT) AS tokens_after,
    if(later.replies > 0, later.cost_usd, nothing_spent.cost_usd) AS cost_after,
    what,
    agent_id,
    time,
    decision_id
FROM episodes
ASOF LEFT JOIN spent_from_here AS later ON episodes.run_id = later.run_id AND episodes.position < later.position
LEFT JOIN nothing_spent ON episodes.run_id = nothing_spent.run_id
ORDER BY cost_after DESC NULLS LAST, tokens_after DESC NULLS LAST, calls_after DESC, episodes.position;

COMMENT ON VIEW waste IS 'One row for each waste episode.';
COMMENT ON COLUMN waste.run_id IS 'The run.';
COMMENT ON COLUMN waste.signal IS 'The waste signal of the episode''s first decision.';
COMMENT ON COLUMN waste.step IS 'The step of its first decision.';
COMMENT ON COLUMN waste.action IS 'The action of its last decision.';
COMMENT ON COLUMN waste.calls_after IS 'Tool calls that the run finished after the first decision.';
COMMENT ON COLUMN waste.tokens_after IS 'Input plus output tokens of the run after it; NULL if not recorded by step.';
COMMENT ON COLUMN waste.cost_after IS 'The cost of the run after it, in US dollars; NULL if not recorded by step.';
COMMENT ON COLUMN waste.what IS 'What was happening, from the first report.';
COMMENT ON COLUMN waste.agent_id IS 'The sub-agent; NULL for the main one.';
COMMENT ON COLUMN waste.time IS 'The time of the first decision.';
COMMENT ON COLUMN waste.decision_id IS 'The id of the first decision.';
