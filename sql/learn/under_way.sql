-- Grain: one row for each run that has not ended and was heard of in the last day.
SELECT run_id
FROM stored.entries
WHERE kind = 'event'
GROUP BY run_id
HAVING max(coalesce(time, received)) > now() - INTERVAL 1 DAY
    AND arg_max(type, position) FILTER (type IN ('run.started', 'run.ended', 'tool.requested', 'tool.finished', 'change.proposed'))
        <> 'run.ended';
