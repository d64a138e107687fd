const { silver, ops } = dataform.projectConfig.vars;

["stg_flight_bookings", "stg_flights", "ref_airports", "ref_fx_rates"].forEach((name) => declare({ schema: silver, name }));
["dates", "state"].forEach((name) => declare({ schema: ops, name }));
