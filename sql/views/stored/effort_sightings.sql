-- Grain: one row for each event that can show the effort of a run's main agent. A sub-agent's transcript is a run of its
-- own, whose main agent it is. `entries` names a table with all entries of some runs.
CREATE MACRO stored.effort_sightings(entries) AS TABLE
SELECT
    run_id, position, policy_version, model, reasoning_effort, message_id, input_tokens,
    type = 'model.responded' AS is_reply,
    type = 'model.responded' AND changed_by IS NOT DISTINCT FROM 'user' AS by_user
FROM query_table(entries)
WHERE (type = 'model.responded' OR reasoning_effort IS NOT NULL)
    AND side_call IS NOT true
    AND (agent_id IS NULL OR run_id = parent_run_id || '.agent-' || agent_id);
