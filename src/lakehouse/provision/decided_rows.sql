SELECT COUNTIF(quarantine_status != 'OPEN') AS decided FROM {{ rejects }} WHERE source_table = @source
