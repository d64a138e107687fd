-- Only dates that are known already: a closure next month must not open that date.
SELECT reports.business_date
FROM {{ silver.reports_raw_pos_sales }} AS reports
INNER JOIN changed ON reports.store_id = changed.store_id AND reports.business_date = changed.closed_date
