-- Grain: one row for each repeated signature that a run in $run_ids met, counted over the whole store.
SELECT example AS failure, runs, occurrences AS times
FROM failure_signatures
WHERE signature IN (SELECT signature FROM events WHERE run_id IN (SELECT unnest($run_ids)))
ORDER BY runs DESC, occurrences DESC, signature;
