-- Types the lines that export.sql gives.
FROM read_json($lines_file, format = 'newline_delimited', hive_partitioning = false, columns = {
    id: 'VARCHAR', rule: 'VARCHAR', kind: 'VARCHAR', severity: 'VARCHAR', "group": 'VARCHAR',
    labels: 'MAP(VARCHAR, VARCHAR)', summary: 'VARCHAR', details: 'VARCHAR[]', runs: 'BIGINT', run_ids: 'VARCHAR[]',
    value: 'DOUBLE', fired: 'DOUBLE', resolved: 'DOUBLE', muted: 'VARCHAR',
    deliveries: 'STRUCT(output VARCHAR, status VARCHAR, attempts INTEGER, error VARCHAR)[]'
})
