-- Grain: one row for each halt that the runtime did not follow.
SELECT run_id, project, step, action, what, calls_finished FROM $ignored_halts
