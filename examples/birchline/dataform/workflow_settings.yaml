# The gold DAG overrides all of these for its environment. They apply when you open the project in the console.
defaultProject: local
defaultLocation: US
defaultDataset: birchline_candidates
defaultAssertionDataset: birchline_candidates
vars:
  silver: birchline_silver
  ops: birchline_ops
