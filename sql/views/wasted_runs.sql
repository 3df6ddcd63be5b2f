-- Grain: one row for each run with a waste episode, counted from its first, so that the rows can be added up.
-- Answers: What did each run spend after its first nudge?
-- Headlines: run_id, cost_after, calls_after, episodes, halted, what, tokens_after
-- Time: time
CREATE VIEW wasted_runs AS
WITH first_episodes AS (
    SELECT *, count(*) OVER run AS episodes, bool_or(halted) OVER run AS ever_halted
    FROM stored.spent_after
    WINDOW run AS (PARTITION BY run_id)
    QUALIFY position = min(position) OVER run
)

SELECT
    run_id, episodes, signal, step, ever_halted AS halted, calls_after, tokens_after, cost_after, unpriced_replies,
    what, time, project, runtime, model
FROM first_episodes
JOIN stored.origins USING (run_id)
ORDER BY cost_after DESC NULLS LAST, tokens_after DESC NULLS LAST, calls_after DESC, position;

COMMENT ON VIEW wasted_runs IS 'One row for each run with waste, and what it spent after its first warning. Rows can be added up.';
COMMENT ON COLUMN wasted_runs.run_id IS 'The run.';
COMMENT ON COLUMN wasted_runs.episodes IS 'Its waste episodes.';
COMMENT ON COLUMN wasted_runs.signal IS 'The signal of the first one.';
COMMENT ON COLUMN wasted_runs.step IS 'The step of its first waste decision.';
COMMENT ON COLUMN wasted_runs.halted IS 'Whether any episode reached a halt.';
COMMENT ON COLUMN wasted_runs.calls_after IS 'Tool calls that the run finished after that decision, useful ones included.';
COMMENT ON COLUMN wasted_runs.tokens_after IS 'Input plus output tokens after it; NULL if not recorded by step.';
COMMENT ON COLUMN wasted_runs.cost_after IS 'US dollars after it; NULL if unknown.';
COMMENT ON COLUMN wasted_runs.unpriced_replies IS 'Later replies without a price, which cost_after leaves out.';
COMMENT ON COLUMN wasted_runs.what IS 'What was happening, from the first report.';
COMMENT ON COLUMN wasted_runs.time IS 'The time of that decision.';
COMMENT ON COLUMN wasted_runs.project IS 'The run''s project.';
COMMENT ON COLUMN wasted_runs.runtime IS 'The run''s runtime.';
COMMENT ON COLUMN wasted_runs.model IS 'The run''s first model.';

-- Notes:
SELECT 'unknown_cost', count(*) - count(cost_after), 'runs have no cost_after: no price, or no usage by step' FROM report
UNION ALL
SELECT 'partly_priced', count(cost_after) FILTER (unpriced_replies > 0), 'runs have replies that cost_after leaves out'
FROM report
UNION ALL
SELECT 'untimed', count(*) - count(time), 'runs have no time' FROM report;
