-- SQLite. Grain: one row, for the first life whose chain does not end where the private database says it does.
SELECT run_id, seen_lives.position, seen_lives.seq, lives.seq
FROM seen_lives
LEFT JOIN lives USING (run_id, life)
WHERE (seen_lives.seq, seen_lives.hash) IS NOT (lives.seq, lives.hash)
UNION ALL
SELECT run_id, NULL, 0, seq
FROM lives
WHERE NOT EXISTS (SELECT 1 FROM seen_lives WHERE (run_id, life) = (lives.run_id, lives.life))
ORDER BY 2 NULLS LAST
LIMIT 1
