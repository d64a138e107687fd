// BigQuery prunes partitions by a variable, but not by a subquery. Use this in pre_operations.
const declareBatchDates = (batch) =>
  `DECLARE batch_dates ARRAY<DATE> DEFAULT ARRAY(SELECT business_date FROM ${batch})`;

// A ratio to two decimals, or NULL if there is nothing to divide by.
const ratio = (amount, count) => `ROUND(CAST(CAST(${amount} AS NUMERIC) / NULLIF(${count}, 0) AS NUMERIC), 2)`;

// Describes a column at a level of include/glossary.yaml. The environment's policy tag arrives as a variable.
const sensitive = (level, description) => {
  const tag = dataform.projectConfig.vars[`policy_tag_${level}`];
  return { description, tags: [`sensitivity:${level}`], bigqueryPolicyTags: tag ? [tag] : [] };
};

module.exports = { declareBatchDates, ratio, sensitive };
