-- Grain: one row for each model reply. Runtimes repeat a reply's usage while it streams, so for one message_id the
-- largest of each count wins. A reply without an id stands alone. A reply in a sub-agent's transcript is left out when
-- its session was told of it live.
CREATE VIEW stored.replies AS
SELECT
    run_id,
    min(position) AS position,
    max(input_tokens) AS input_tokens,
    max(cached_tokens) AS cached_tokens,
    max(output_tokens) AS output_tokens,
    max(cost_usd) AS cost_usd
FROM stored.entries AS reply
ANTI JOIN (SELECT run_id, message_id FROM stored.entries WHERE type = 'model.responded' AND source IS NULL) AS live
    ON live.message_id = reply.message_id
    AND live.run_id = if(reply.run_id = reply.parent_run_id || '.agent-' || reply.agent_id, reply.parent_run_id, NULL)
WHERE type = 'model.responded'
GROUP BY run_id, message_id, if(message_id IS NULL, position, NULL);

COMMENT ON VIEW stored.replies IS 'One row for each model reply, with the largest of each count.';
