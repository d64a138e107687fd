SELECT source_table, SUM(missing_rows) AS missing_rows FROM {{ ops.accounting }} GROUP BY source_table
