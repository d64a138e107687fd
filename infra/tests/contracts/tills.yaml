kind: source
files: {pattern: "pos/pos_{store_id}_{business_date}.*"}
columns: {}
