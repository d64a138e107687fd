defaultProject: local
defaultLocation: US
defaultDataset: peer
defaultAssertionDataset: peer
