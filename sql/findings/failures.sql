-- Grain: one row for each repeated signature that a run in $run_ids met, counted over the whole store.
SELECT arg_min(cause, position) AS failure, count(DISTINCT run_id) AS runs, count(*) AS times
FROM stored.failures
GROUP BY signature
HAVING times >= 2 AND bool_or(run_id IN (SELECT unnest($run_ids)))
ORDER BY runs DESC, times DESC, signature;
