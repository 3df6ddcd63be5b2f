-- Grain: one row for each stored policy, the oldest first.
SELECT line
FROM stored.entries
WHERE kind = 'policy'
ORDER BY position;
