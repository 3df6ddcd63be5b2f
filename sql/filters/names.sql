-- Grain: one row for each of the ten names of a field that most runs carry.
SELECT $field
FROM audit.stored.entries
WHERE kind = 'event' AND $field IS NOT NULL
GROUP BY $field
ORDER BY count(DISTINCT run_id) DESC, $field
LIMIT 10;
