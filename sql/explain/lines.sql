-- Grain: one row for each entry in $positions. The range lets DuckDB skip the row groups around them.
SELECT position, line
FROM stored.entries
WHERE position BETWEEN $first AND $last AND run_id = $run_id AND position IN (SELECT unnest($positions));
