-- Grain: one row for each run that touched a file or escalated, the latest first.
SELECT run_id, coalesce(files, 0), list_sort(tasks)[:50]
FROM impact_runs
LEFT JOIN (SELECT run_id, count(*) AS files FROM impact_touches GROUP BY run_id) USING (run_id)
WHERE files > 0 OR run_id IN (SELECT run_id FROM impact_escalations)
ORDER BY last_position DESC
