const { silver, ops } = dataform.projectConfig.vars;

["stg_pos_sales", "reports_raw_pos_sales"].forEach((name) => declare({ schema: silver, name }));
["dates", "state"].forEach((name) => declare({ schema: ops, name }));
