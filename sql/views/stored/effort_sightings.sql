-- Grain: one row for each event that can show the effort of a run's main agent. A sub-agent's transcript is a run of its
-- own, whose main agent it is. A run that sends effort.changed is taken at its word, and has no rows.
CREATE VIEW stored.effort_sightings AS
SELECT
    run_id, position, policy_version, model, reasoning_effort, message_id, input_tokens,
    type = 'model.responded' AS is_reply,
    type = 'model.responded' AND changed_by IS NOT DISTINCT FROM 'user' AS by_user
FROM stored.entries
ANTI JOIN (SELECT run_id FROM stored.entries WHERE type = 'effort.changed' AND reported_effort IS NOT NULL) USING (run_id)
WHERE (type = 'model.responded' OR reasoning_effort IS NOT NULL)
    AND side_call IS NOT true
    AND (agent_id IS NULL OR run_id = parent_run_id || '.agent-' || agent_id);

COMMENT ON VIEW stored.effort_sightings IS 'One row for each event that can show the effort of a main agent.';
