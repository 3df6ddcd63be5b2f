-- Grain: one row for each model reply. Runtimes repeat a reply's usage while it streams, so for one message_id the
-- largest of each count wins. A reply without an id stands alone.
CREATE VIEW stored.replies AS
SELECT
    run_id,
    min(position) AS position,
    max(input_tokens) AS input_tokens,
    max(cached_tokens) AS cached_tokens,
    max(output_tokens) AS output_tokens,
    max(cost_usd) AS cost_usd
FROM stored.entries
WHERE type = 'model.responded'
GROUP BY run_id, message_id, if(message_id IS NULL, position, NULL);

COMMENT ON VIEW stored.replies IS 'One row for each model reply, with the largest of each count.';
