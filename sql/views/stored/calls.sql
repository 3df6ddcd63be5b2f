-- Grain: one row for each finished tool call. A recorded call is left out when its session was told of it live: the
-- ledger cannot see that for a sub-agent's transcript, which is a run of its own, or after a run's state has expired.
CREATE VIEW stored.calls AS
SELECT run_id, position, ok, life, agent_id, step, time, tool, call_kind, label, signature, cause
FROM stored.entries
-- The planner may turn an ANTI JOIN around, and then holds all calls in memory.
WHERE type = 'tool.finished' AND (
    source IS NULL OR call_id IS NULL
    OR hash(if(run_id = parent_run_id || '.agent-' || agent_id, parent_run_id, run_id), call_id) NOT IN (
        SELECT hash(run_id, call_id) FROM stored.entries WHERE type = 'tool.finished' AND source IS NULL
    )
);

COMMENT ON VIEW stored.calls IS 'One row for each finished tool call, however many sources told of it.';
