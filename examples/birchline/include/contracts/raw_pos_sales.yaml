kind: source
description: The lines of every till file that was loaded, replaced ones included.
owner: store-systems
feeds: pos_sales
arrival: landed_at
files:
  pattern: pos/pos_{store_id}_{business_date}.*
  snapshot: true
  complete: {senders: silver/expected_stores.sql, deadline: "02:30"}
read: {time_zone: America/New_York}
columns:
  store_id: {type: INT64, description: "The store, from the file's name."}
  business_date: {type: DATE, description: "The trading day, from the file's name."}
  transaction_id: {type: STRING, description: The receipt.}
  sold_at: {type: TIMESTAMP, description: When it was rung up.}
  sku: {type: STRING, description: The article.}
  quantity: {type: INT64, description: "How many, negative for a return."}
  amount: {type: NUMERIC, description: The line's total in USD.}
  landed_at: {type: TIMESTAMP, description: When the file landed.}
