kind: entity
description: The lines of the latest file of each store and date.
owner: store-systems
table: stg_pos_sales
key: [source_file, source_generation, source_line]
date: business_date
cluster_by: [store_id]
columns:
  store_id: {type: INT64, required: true, description: The store.}
  business_date: {type: DATE, description: The trading day.}
  transaction_id: {type: STRING, required: true, description: The receipt.}
  sold_at: {type: TIMESTAMP, required: true, description: When it was rung up.}
  sku: {type: STRING, required: true, description: The article.}
  quantity: {type: INT64, required: true, description: "How many, negative for a return."}
  amount: {type: NUMERIC, required: true, description: The line's total in USD.}
  source_file: {type: STRING, description: The file.}
  source_generation: {type: INT64, description: Its generation.}
  source_line: {type: INT64, description: The line in it.}
rules:
  # A few amounts near NUMERIC's limit would overflow a sum.
  INVALID_AMOUNT: ABS(amount) < 1000000000
