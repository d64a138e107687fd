{#- Part of reread.sql. -#}
{% set delivery, row_of_key = ["record_id", "arrived_at"] | as_json, (entity.key + ["arrived_at"]) | as_json %}
-- Bronze, the deliveries and the records table are counted apart, so that a lost or doubled row unbalances the day.
MERGE {{ ops.accounting }} AS _lh_stored
USING (
  WITH outcomes AS (
    SELECT
      {{ day }} AS arrival_date,
      COUNTIF(_lh_faults = '' AND NOT _lh_is_kept) AS duplicates,
      COUNTIF(_lh_faults != '') AS quarantined,
      COUNTIF(_lh_is_stored) AS stored_rows,
      COUNTIF(_lh_is_stored AND _lh_faults != '') AS stored_rejects,
      SUM(_lh_checksum) AS content_checksum
    FROM {{ intake.ranked }}
    WHERE {{ is_reread() }}
    GROUP BY 1
  ),

  _lh_changed AS (
{% for table in (records, rejects) %}
    {{ "UNION ALL " if not loop.first }}SELECT {{ delivery }} AS delivery, {{ row_of_key }} AS row_of_key, _lh_is_new, {{ "TRUE" if table is sameas records else "FALSE" }} AS is_valid
    FROM {{ table.changed }}
{% endfor %}
  ),

  -- The rows that were counted before and are still there: stored as they were, edited, or noted as repeats.
  still_there AS (
    SELECT arrival_date, COUNT(*) AS seen, COUNTIF(_lh_faults != '') AS seen_rejects
    FROM (
      SELECT {{ day }} AS arrival_date, arrived_at, _lh_faults, _lh_is_apart, {{ delivery }} AS delivery, {{ row_of_key }} AS row_of_key
      FROM {{ intake.ranked }}
      WHERE NOT _lh_is_stored
    )
    INNER JOIN _lh_compared USING (arrival_date)
    WHERE keeps_missing AND IFNULL(arrived_at <= counted_through, TRUE) AND (
      -- A fix may have the id and the arrival of its original, which is no less there for that.
      (
        _lh_faults = '' AND delivery NOT IN (SELECT delivery FROM _lh_changed WHERE is_valid)
        OR _lh_faults != '' AND delivery NOT IN (SELECT delivery FROM _lh_changed WHERE NOT is_valid)
      ) AND (NOT _lh_is_apart OR has_no_repeats_noted)
      OR row_of_key IN (SELECT row_of_key FROM _lh_changed WHERE NOT _lh_is_new)
      OR delivery IN (SELECT {{ delivery }} FROM {{ ops.repeats }} WHERE {{ of_these_days }})
    )
    GROUP BY arrival_date
  ),

  -- A missing row that has no stored record was a repeat. If the ledger knows of too few of those, the day is unbalanced.
  recounted AS (
    SELECT
      *,
      IF(keeps_missing, GREATEST(counted_rows - IFNULL(seen, 0) - IFNULL(stored_rows, 0), 0), 0) AS missing_repeats,
      IF(keeps_missing, GREATEST(counted_quarantined - IFNULL(seen_rejects, 0) - IFNULL(stored_rejects, 0), 0), 0) AS missing_rejects
    FROM _lh_compared
    LEFT JOIN outcomes USING (arrival_date)
    LEFT JOIN still_there USING (arrival_date)
    LEFT JOIN (SELECT DATE(arrived_at) AS arrival_date, COUNT(*) AS accepted FROM {{ records }} WHERE {{ of_these_days }} GROUP BY 1) USING (arrival_date)
    LEFT JOIN (SELECT arrival_date, SUM(doubled_rows) AS doubled_rows FROM ({{ parts.doubled_in(intake) | indent(4) }}) GROUP BY 1) USING (arrival_date)
  )

  SELECT
    arrival_date,
    0 AS overtaken,
    present_rows + IFNULL(stored_rows, 0) + missing_repeats AS bronze_rows,
    IFNULL(accepted, 0) AS accepted,
    IFNULL(duplicates, 0) + LEAST(missing_repeats - LEAST(missing_repeats, missing_rejects), IFNULL(counted_duplicates, 0)) AS duplicates,
    IFNULL(quarantined, 0) + LEAST(missing_repeats, missing_rejects) AS quarantined,
    IFNULL(stored_rows, 0) + missing_repeats AS missing_rows,
    IFNULL(doubled_rows, 0) AS doubled_rows,
    IF(keeps_missing, GREATEST(counted_through, IFNULL(last_arrival, counted_through)), last_arrival) AS last_arrival,
    arrival_checksum,
    IFNULL(content_checksum, 0) AS content_checksum
  FROM recounted
  UNION ALL
  -- The delivery that another day had stored became a duplicate.
  SELECT DATE(arrived_at), COUNT(*), NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
  FROM {{ intake.ranked }}
  WHERE _lh_faults = '' AND NOT _lh_is_kept AND NOT {{ is_reread() }}
  GROUP BY 1
) AS recount
ON _lh_stored.{{ is_own }} AND _lh_stored.arrival_date = recount.arrival_date
{% set counts = ("bronze_rows", "accepted", "duplicates", "quarantined", "missing_rows", "doubled_rows", "last_arrival", "arrival_checksum", "content_checksum") %}
WHEN MATCHED AND recount.overtaken > 0 THEN
  UPDATE SET accepted = _lh_stored.accepted - recount.overtaken, duplicates = _lh_stored.duplicates + recount.overtaken
WHEN MATCHED AND recount.bronze_rows = 0 THEN DELETE
WHEN MATCHED THEN
  UPDATE SET
{% for name in counts %}
    {{ name }} = recount.{{ name }},
{% endfor %}
    feeds = '{{ entity.name }}', rules = @rules_{{ source.name }}, read_at = @read_at, due = FALSE, stale = FALSE,
    is_future = recount.arrival_date > {{ tomorrow }},
    version = IF(_lh_stored.bronze_rows = recount.bronze_rows, _lh_stored.version, _lh_version)
WHEN NOT MATCHED AND recount.overtaken = 0 AND recount.bronze_rows > 0 THEN
  INSERT (source_table, arrival_date, {{ counts | join(", ") }}, feeds, rules, read_at, due, stale, is_future, version)
  VALUES (
    '{{ source.name }}', recount.arrival_date, recount.{{ counts | join(", recount.") }},
    '{{ entity.name }}', @rules_{{ source.name }}, @read_at, FALSE, FALSE, recount.arrival_date > {{ tomorrow }}, _lh_version
  );

-- A record stays while any delivery of it does. If one has left these days, the days of its repeats must be read again.
{% set outdated %}
{% for table in (records, rejects) %}
  {{ "UNION ALL " if not loop.first }}SELECT record_id, MIN({{ day }}) AS left_day
  FROM {{ table.changed }}
  GROUP BY record_id
  HAVING NOT LOGICAL_OR(_lh_is_new){{ " OR COUNT(*) > 1 AND COUNT(DISTINCT arrived_at) = 1" if loop.first and source.duplicate_on }}
{% endfor %}
{% endset %}
IF EXISTS (
{{ outdated }}) THEN
  UPDATE {{ ops.accounting }}
  SET due = TRUE
  WHERE {{ is_own }} AND arrival_date NOT IN UNNEST(_lh_days) AND (
    arrival_date IN (SELECT DATE(arrived_at) FROM {{ ops.repeats }} WHERE record_id IN (SELECT record_id FROM ({{ outdated }})))
    -- Earlier releases noted no repeats.
    OR content_checksum IS NULL AND duplicates + quarantined > 0 AND arrival_date > (SELECT MIN(left_day) FROM ({{ outdated }}))
  );
END IF;
