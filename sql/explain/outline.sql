-- Grain: one row for each event of the run $run_id, in the order it was decided in. It leaves the wide `line` unread.
SELECT
    position,
    life,
    seq,
    event_id,
    type,
    coalesce(ok = false, false) AS failed,
    last_value(nullif(project, '') IGNORE NULLS) OVER (PARTITION BY life ORDER BY seq) AS project,
    decision_id,
    coalesce(NOT held AND (action <> 'continue' OR len(steps) > 0), false) AS intervenes,
    coalesce(halts, false) AS halts
FROM stored.entries
WHERE run_id = $run_id AND kind = 'event'
ORDER BY min(position) OVER (PARTITION BY life), seq;
