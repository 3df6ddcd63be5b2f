-- Grain: one row for each run that touched a file or escalated, the latest first.
SELECT run_id, coalesce(files, 0), coalesce(escalations, 0), list_sort(tasks)[:50]
FROM impact_runs
LEFT JOIN (SELECT run_id, count(*) AS files FROM impact_touches GROUP BY run_id) USING (run_id)
LEFT JOIN (SELECT run_id, count(*) AS escalations FROM impact_escalations GROUP BY run_id) USING (run_id)
WHERE files > 0 OR escalations > 0
ORDER BY last_position DESC
