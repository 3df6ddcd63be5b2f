-- Grain: one row for each reject that may hold text of the runs in $run_ids: it quotes one's id as JSON does, or comes
-- from a file that holds no other run.
WITH runs AS (SELECT unnest($run_ids::VARCHAR[]) AS run_id),

own_files AS (
    SELECT source
    FROM stored.entries
    WHERE kind = 'event' AND source <> '-'
    GROUP BY source
    HAVING bool_and(run_id IN (FROM runs))
)

SELECT line ->> 'id'
FROM stored.entries
WHERE kind = 'reject' AND (
    source IN (FROM own_files) OR EXISTS (FROM runs WHERE contains(reject_excerpt, to_json(runs.run_id)::VARCHAR))
)
ORDER BY position;
