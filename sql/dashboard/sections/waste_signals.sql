-- Grain: one row for each waste signal, the most frequent first.
SELECT
    signal,
    count(*) AS episodes,
    count(result) FILTER (told) AS warnings,
    count(*) FILTER (told AND result = 'worked') AS worked,
    count(result) FILTER (NOT told) AS unwarned,
    count(*) FILTER (NOT told AND result = 'worked') AS recovered
FROM $waste
GROUP BY signal
ORDER BY episodes DESC, signal
