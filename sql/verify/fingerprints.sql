-- Grain: one row for each of $$rows, in order, with a digest of all its columns, their names included.
SELECT coalesce(position, 0)::BIGINT AS position, unhex(sha256(to_json(whole))) AS fingerprint, $line AS line
FROM ($rows) AS whole
ORDER BY 1
