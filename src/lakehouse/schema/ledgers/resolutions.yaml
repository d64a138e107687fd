description: What people decided about quarantined records. It outlives a full refresh.
columns:
  record_id: [STRING, The quarantined record.]
  quarantine_status: [STRING, RESOLVED or DISMISSED.]
  person: [STRING, Who decided.]
  reason: [STRING, Why.]
  decided_at: [TIMESTAMP, When. The latest decision counts.]
  replay_id: [STRING, The replay whose fix resolved it.]
  fix_id: [STRING, The record that its fix became.]
  is_erased: [BOOL, "Whether its fix names an erased person, whose values the record must then lose too."]
