-- Grain: one row, the stored policy whose hash is $version.
SELECT line
FROM stored.entries
WHERE kind = 'policy' AND policy_version = $version
LIMIT 1;
