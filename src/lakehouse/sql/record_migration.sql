{#- Two first setups may both insert the state row. Every statement treats equal rows as one. -#}
BEGIN TRANSACTION;

UPDATE {{ ops.state }} SET schema_version = {{ schema_version }} WHERE schema_version < {{ schema_version }};

INSERT INTO {{ ops.state }} (version, schema_version, refreshing)
SELECT 0, {{ schema_version }}, FALSE FROM UNNEST([1]) WHERE NOT EXISTS (SELECT 1 FROM {{ ops.state }});

INSERT INTO {{ ops.migrations }} (migration, schema_version, change, applied_at)
SELECT (SELECT IFNULL(MAX(migration), 0) + 1 FROM {{ ops.migrations }}), {{ schema_version }}, done, CURRENT_TIMESTAMP()
FROM UNNEST(@changes) AS done;

COMMIT TRANSACTION;
