-- Grain: one row for each range of positions that holds about $$bytes of the lines in $$rows, in order.
-- A whole segment is too large to sort in memory. Rows without a position come first, as a range of NULLs.
WITH sized AS (
    SELECT position, if(position IS NULL, -1, sum(coalesce(strlen(line), 0)) OVER (ORDER BY position) // $bytes) AS part
    FROM ($rows)
)

SELECT min(position)::BIGINT, max(position)::BIGINT
FROM sized
GROUP BY part
ORDER BY part
