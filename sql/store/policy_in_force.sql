-- Grain: one row, with the policy that decided the newest live event or, for a recorded run, that run's last event.
SELECT line ->> 'policy'
FROM stored.entries
WHERE kind = 'policy' AND policy_version = (
    SELECT arg_max(policy_version, position)
    FROM stored.entries
    WHERE kind = 'event' AND if($live, source IS NULL AND type <> 'human.responded', run_id = $run_id)
);
