# Birchline, a chain of 40 shops. Each sends one file of till lines a day.
name: birchline
owner: retail-data

# The layer DAGs catch up from this date, and a file is expected of each store for every date since.
start_date: 2026-10-10
time_zone: America/New_York

checks:
  senders_reported: wait
  senders_missing: warn
  store_known: warn

environments:
  local:
    project: local
    dataform: {poll_seconds: 0.2}
