-- How a view learns what was asked. Where the variables are not set, as in a plain DuckDB client, all rows count.
CREATE MACRO stored.since() AS getvariable('checkrein_since')::TIMESTAMPTZ;
CREATE MACRO stored.until() AS getvariable('checkrein_until')::TIMESTAMPTZ;

CREATE MACRO stored.in_period(moment) AS
    (getvariable('checkrein_since') IS NULL OR coalesce(moment >= getvariable('checkrein_since')::TIMESTAMPTZ, false))
    AND (getvariable('checkrein_until') IS NULL OR coalesce(moment < getvariable('checkrein_until')::TIMESTAMPTZ, false));

CREATE MACRO stored.is_model(name) AS
    getvariable('checkrein_model') IS NULL
    OR coalesce(name ILIKE getvariable('checkrein_model')::VARCHAR ESCAPE '\', false);

CREATE MACRO stored.runs_are_chosen() AS
    coalesce(getvariable('checkrein_project'), getvariable('checkrein_runtime'), getvariable('checkrein_model')) IS NOT NULL;
