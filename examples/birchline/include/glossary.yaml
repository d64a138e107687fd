# Every owner in a contract, a reporting view or a term must be one of these roles.
roles:
  retail-data: Runs the pipeline, and answers for its ledgers.
  retail-finance: Defines sales, and signs the figures in gold.
  retail-operations: Answers for the list of stores, and for what they sell.
  store-systems: Answers for the files that the tills send.

terms:
  business date:
    owner: retail-finance
    definition: The trading day that a store's file reports on.
