-- Grain: one row for each event entry of the runs in $run_ids (NULL: of all), in the order it was decided in.
-- An entry that arrived late has a later position than its successors, so within a life only seq gives the order.
WITH chosen AS NOT MATERIALIZED (
    FROM stored.entries
    WHERE kind = 'event' AND ($run_ids::VARCHAR[] IS NULL OR run_id IN (SELECT unnest($run_ids::VARCHAR[])))
),

-- A run that expired may begin again with the same id: each entry 1 but the first starts another life of that name.
starts AS (
    SELECT
        run_id,
        life,
        unnest(list_prepend(min(position), coalesce(list(position ORDER BY position) FILTER (seq = 1), [])[2:])) AS began
    FROM chosen
    GROUP BY run_id, life
),

lives AS (
    SELECT *, lead(began, 1, 9223372036854775807) OVER (PARTITION BY run_id, life ORDER BY began) AS replaced
    FROM starts
)

SELECT began, line
FROM chosen
JOIN lives USING (run_id, life)
WHERE position >= began AND position < replaced
ORDER BY run_id, began, seq;
