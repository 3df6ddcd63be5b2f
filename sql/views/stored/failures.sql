-- Grain: one row for each failed call or task.failed event that has a signature, however many sources told of it.
CREATE VIEW stored.failures AS
SELECT run_id, life, agent_id, position, step, time, tool, call_kind, label, signature, cause
FROM stored.calls
WHERE signature IS NOT NULL
UNION ALL
SELECT run_id, life, agent_id, position, step, time, NULL, NULL, NULL, signature, cause
FROM stored.entries
WHERE type = 'task.failed' AND signature IS NOT NULL;

COMMENT ON VIEW stored.failures IS 'One row for each failure that has a signature.';
