# Names the datasets (offvia_bronze, ...) and the DAGs. docs/configuration.md describes every key.
name: offvia
owner: data-platform

# The layer DAGs catch up from this date.
start_date: 2026-10-10
schedule: daily  # or hourly
lookback_days: 3

# block: publish nothing. hold: failing dates keep their last good numbers. warn: publish and say so.
checks:
  silver_keys: block
  row_accounting: block
  no_overbooking: hold
  fx_rate_known: hold
  capacity_known: warn
  airport_known: warn
  route_matches_flight: warn
  seat_sold_once: warn
  fx_rate_fresh: warn
  quarantine_rate: warn
  stale_source: warn
  unusual_volume: warn

# SQL reads these as {{ value("name") }}.
values:
  overbooking_allowance: 0
  fx_rate_max_age_days: 7

environments:
  local:
    project: local
    dataform: {poll_seconds: 0.2}
