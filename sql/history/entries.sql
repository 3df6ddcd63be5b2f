-- Grain: one row for each event entry of the runs in $run_ids (NULL: of all), in the order it was decided in.
-- An entry that arrived late has a later position than its successors, so within a life only seq gives the order.
WITH chosen AS NOT MATERIALIZED (
    FROM stored.entries
    WHERE kind = 'event' AND ($run_ids::VARCHAR[] IS NULL OR run_id IN (SELECT unnest($run_ids::VARCHAR[])))
),

lives AS (
    SELECT run_id, life, min(position) AS began
    FROM chosen
    GROUP BY run_id, life
)

SELECT line
FROM chosen
JOIN lives USING (run_id, life)
ORDER BY run_id, began, seq;
