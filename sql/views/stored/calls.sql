-- Grain: one row for each finished tool call. A recorded call is left out when its session was told of it live: the
-- ledger cannot see that for a sub-agent's transcript, which is a run of its own, or after a run's state has expired.
CREATE VIEW stored.calls AS
SELECT run_id, position, ok, life, agent_id, step, time, tool, call_kind, label, signature, cause
FROM stored.entries AS call
ANTI JOIN (SELECT run_id, call_id FROM stored.entries WHERE type = 'tool.finished' AND source IS NULL) AS live
    ON live.call_id = if(call.source IS NULL, NULL, call.call_id)
    AND live.run_id = if(call.run_id = call.parent_run_id || '.agent-' || call.agent_id, call.parent_run_id, call.run_id)
WHERE type = 'tool.finished';

COMMENT ON VIEW stored.calls IS 'One row for each finished tool call, however many sources told of it.';
