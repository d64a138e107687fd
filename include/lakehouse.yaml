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

# What `lakehouse why` explains: a gold total, and the Dataform model that has its lines. See docs/operating.md.
why:
  table: fact_daily_flight_revenue
  total: total_gross_revenue
  entity: bookings
  lines: sold_bookings
  amount: fare_usd
  added: booking
  dropped: IF(booking_status = 'CANCELLED', 'cancellation', 'no longer sold')
  changed:
    rebooking: [flight_id, route_id]
    fare change: [fare_amount, currency]
    exchange rate: [usd_per_unit]

environments:
  local:
    project: local
    dataform: {poll_seconds: 0.2}

  # docs/deploy.md describes these keys. Replace each name that starts with "your-".
  dev:
    project: your-google-project-dev
    location: US
    dataset_suffix: _dev
    protected: false
    # bronze_from: prod
    labels: {cost-center: analytics}
    maximum_bytes_billed: 100000000000
    composer: {name: offvia-dev, region: us-central1}
    dataform: {repository: offvia-dev, region: us-central1}
    landing_bucket: your-google-project-dev-landing
    archive_bucket: your-google-project-dev-archive
    policy_tags: {restricted: ""}

  prod:
    project: your-google-project-prod
    location: US
    labels: {cost-center: analytics}
    maximum_bytes_billed: 1000000000000
    composer: {name: offvia-prod, region: us-central1}
    dataform: {repository: offvia-prod, region: us-central1}
    landing_bucket: your-google-project-prod-landing
    archive_bucket: your-google-project-prod-archive
    # From `terraform output policy_tags`.
    policy_tags: {restricted: ""}
    members: {deployers: [], gold: [], reporting: []}
    row_access:
      fct_flight_performance:
        column: carrier_code
        readers: {}  # Such as {"group:partner@example.com": [OV]}
