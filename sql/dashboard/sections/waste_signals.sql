-- Grain: one row for each waste signal, the most frequent first.
SELECT signal, count(*) AS episodes, count(result) AS warnings, count(*) FILTER (result = 'worked') AS worked
FROM $waste
GROUP BY signal
ORDER BY episodes DESC, signal
