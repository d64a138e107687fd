kind: reference
description: The stores that must report.
owner: retail-operations
key: [store_id]
dates_using: silver/dates_using_stores.sql
columns:
  store_id: {type: INT64, description: The number in its files' names.}
