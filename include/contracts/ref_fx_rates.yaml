kind: reference
description: Exchange rates to USD. Each applies until the currency's next one.
owner: treasury
key: [currency, rate_date]
select: silver/fx_rates.sql
dates_using: silver/dates_using_fx_rates.sql
columns:
  rate_date: {type: DATE, description: The first day on which the rate applies.}
  currency: {type: STRING, upper: true, description: ISO 4217 code.}
  usd_per_unit: {type: NUMERIC, term: exchange rate, description: "USD for one unit. In silver, NULL where two rates disagree."}
  last_date: {type: DATE, derived: true, description: The last day on which the rate applies.}
