kind: gold
description: One row a trading day and store, whether or not it reported.
owner: retail-finance
key: [business_date, store_id]
date: business_date
columns:
  business_date: {type: DATE, description: The trading day.}
  store_id: {type: INT64, description: The store.}
  status: {type: STRING, description: "REPORTED, MISSING or CLOSED."}
  transactions: {type: INT64, description: "Distinct receipts, or NULL unless reported."}
  revenue: {type: NUMERIC, description: "The sum of the lines in USD, or NULL unless reported."}
