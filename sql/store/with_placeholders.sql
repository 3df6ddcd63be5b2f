-- Grain: one row for each row of the segment. A removed one becomes what projection.sql makes of a placeholder.
WITH removed AS (
    SELECT unnest(positions) AS position
    FROM read_json($found, format = 'newline_delimited', hive_partitioning = false, columns = {positions: 'BIGINT[]'})
),

held AS NOT MATERIALIZED (FROM read_parquet($segment, hive_partitioning = false))

SELECT * FROM held WHERE position NOT IN (FROM removed)
UNION ALL BY NAME
SELECT
    position, 'removed' AS kind, []::VARCHAR[] AS blocking, []::VARCHAR[] AS closed, false AS exported,
    '{"kind":"removed","v":$v,"digest":"' || sha256(line) || '"}' AS line
FROM held WHERE position IN (FROM removed)
ORDER BY position
