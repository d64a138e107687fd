name: peer
profile: peer
model-paths: [models]
test-paths: [checks]
flags:
  send_anonymous_usage_stats: false

models:
  peer:
    views: {+materialized: view}
    tables: {+materialized: table}
    gold:
      +materialized: table
      fact_daily_flight_revenue: &by_flight_date
        +partition_by: {field: flight_date, data_type: date}
      fct_flight_performance: *by_flight_date
    incremental:
      +materialized: incremental
      judged_bookings:
        # A rebuild passes another strategy, and so takes one job instead of one for each day of history.
        +incremental_strategy: "{{ var('strategy', 'microbatch') }}"
        +event_time: arrived_at
        +batch_size: day
        +begin: "2012-01-01"
        +partition_by: {field: arrived_at, data_type: timestamp, granularity: day}
        +cluster_by: booking_id
      # Microbatch replaces time partitions. It cannot express a key's state, which depends on many days.
      stg_flights:
        <<: *by_flight_date
        +unique_key: flight_id
        +cluster_by: flight_id
      stg_flight_bookings:
        <<: *by_flight_date
        +unique_key: booking_id
        +cluster_by: booking_id
