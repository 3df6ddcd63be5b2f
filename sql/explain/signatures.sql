-- Grain: one row, a failure signature that starts with $prefix, if there is any.
SELECT signature
FROM stored.entries
WHERE starts_with(signature, lower($prefix))
LIMIT 1;
