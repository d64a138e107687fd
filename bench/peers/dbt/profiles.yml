peer:
  target: emulator
  outputs:
    emulator:
      type: bigquery
      method: oauth-secrets
      token: unused
      api_endpoint: "{{ env_var('BIGQUERY_EMULATOR_HOST') }}"
      project: local
      dataset: peer
      location: US
      threads: 4
      job_retries: 0
