-- Grain: one row for each stored policy, with a NULL project, and one more for each project that it treats apart.
CREATE VIEW stored.policy_rules AS
WITH policies AS (
    SELECT DISTINCT ON (policy_version) policy_version, policy::JSON AS shared
    FROM stored.entries
    WHERE kind = 'policy'
)

SELECT policy_version, NULL::VARCHAR AS project, '{}'::JSON AS own, shared AS rules
FROM policies
UNION ALL
SELECT policy_version, override.key, override.value, json_merge_patch(shared, override.value)
FROM policies, json_each(shared, '$.projects') AS override;

COMMENT ON VIEW stored.policy_rules IS 'The rules of each stored policy, for all projects and for each that differs.';
