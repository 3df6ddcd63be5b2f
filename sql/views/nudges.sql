-- Grain: one row for each rule, signal and whether the runtime was told. Runs that were not told show how often agents
-- recover unaided, which is the figure that a nudge has to beat.
-- Answers: Which nudges worked?
-- Headlines: signal, told, nudges, worked_share, worked, relapsed, halted, ended, rule
-- Time: inside
CREATE VIEW nudges AS
SELECT
    rule,
    signal,
    told,
    count(*) AS nudges,
    count(DISTINCT run_id) AS runs,
    count(*) FILTER (result = 'worked') AS worked,
    count(*) FILTER (result = 'relapsed') AS relapsed,
    count(*) FILTER (result = 'halted') AS halted,
    count(*) FILTER (result = 'ended') AS ended,
    round(worked / nullif(count(*) - ended, 0), 3) AS worked_share
FROM stored.warnings
WHERE stored.in_period(time)
GROUP BY rule, signal, told
ORDER BY count(*) DESC, rule, signal, told;

COMMENT ON VIEW nudges IS 'One row for each rule and signal that warned of waste, apart for runs that were told and those that were not.';
COMMENT ON COLUMN nudges.rule IS 'The rule that gave the warning.';
COMMENT ON COLUMN nudges.signal IS 'The waste signal behind it.';
COMMENT ON COLUMN nudges.told IS 'False for recorded runs, OpenTelemetry and observe mode; those rows show what agents do unaided.';
COMMENT ON COLUMN nudges.nudges IS 'Nudges, and de-escalations given in their place.';
COMMENT ON COLUMN nudges.runs IS 'Runs that got one.';
COMMENT ON COLUMN nudges.worked IS 'Those after which the agent went on for three calls or more, with no halt or relapse.';
COMMENT ON COLUMN nudges.relapsed IS 'Those followed within ten calls by a new episode, or from the third call on by the same failure.';
COMMENT ON COLUMN nudges.halted IS 'Those whose episode went on to a halt.';
COMMENT ON COLUMN nudges.ended IS 'Those followed by too few calls to tell.';
COMMENT ON COLUMN nudges.worked_share IS 'The share that worked, from 0 to 1, leaving out the ended ones.';

-- Notes:
SELECT 'not_told', sum(nudges) FILTER (NOT told), 'nudges were never given to the agent: recorded runs, OpenTelemetry, or observe mode'
FROM report
UNION ALL
SELECT 'no_time', count(*), 'nudges have no time and are left out'
FROM stored.episodes WHERE warned AND time IS NULL AND NOT stored.in_period(time);
