"""Bronze, silver and gold tables from contracts and SELECTs."""
