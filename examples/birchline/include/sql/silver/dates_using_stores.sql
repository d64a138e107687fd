-- The dates on which store_known may now judge otherwise.
SELECT reports.business_date
FROM {{ silver.reports_raw_pos_sales }} AS reports
INNER JOIN changed ON reports.store_id = changed.store_id
