-- Grain: one row for each run that is decided differently: changed halts first, and of those the most at stake.
FROM read_json($changes_file, format = 'newline_delimited', hive_partitioning = false, columns = {
    run_id: 'VARCHAR', change: 'VARCHAR', step: 'BIGINT',
    calls_at_stake: 'BIGINT', tokens_at_stake: 'BIGINT', cost_at_stake: 'DOUBLE', outcome: 'VARCHAR',
    old_rule: 'VARCHAR', new_rule: 'VARCHAR', old_action: 'VARCHAR', new_action: 'VARCHAR',
    unpriced_replies: 'BIGINT', changed_decisions: 'BIGINT',
    event_id: 'VARCHAR', task_id: 'VARCHAR', source: 'VARCHAR'
})
ORDER BY list_position($kinds, change), calls_at_stake DESC NULLS LAST, run_id;
