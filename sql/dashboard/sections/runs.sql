-- Grain: one row for each run, the dearest first.
SELECT
    run_id, project, runtime, model, first_seen, tool_calls, failed_calls, cost_usd, input_tokens, output_tokens,
    stop_reason, outcome
FROM $runs
ORDER BY cost_usd DESC NULLS LAST, tool_calls DESC, run_id
