{#- Two first setups may both insert the state row. Every statement treats equal rows as one. -#}
BEGIN TRANSACTION;

MERGE {{ ops.state }} AS stored
USING (SELECT {{ schema_version }} AS schema_version) AS engine
ON stored.schema_version IS NOT NULL
WHEN MATCHED THEN UPDATE SET schema_version = GREATEST(stored.schema_version, engine.schema_version)
WHEN NOT MATCHED THEN INSERT (version, schema_version, refreshing) VALUES (0, engine.schema_version, FALSE);

INSERT INTO {{ ops.migrations }} (migration, schema_version, change, applied_at)
SELECT (SELECT IFNULL(MAX(migration), 0) + 1 FROM {{ ops.migrations }}), {{ schema_version }}, done, CURRENT_TIMESTAMP()
FROM UNNEST(@changes) AS done;

COMMIT TRANSACTION;
