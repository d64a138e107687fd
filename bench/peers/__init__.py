"""Offvia's pipeline as plain Dataform and as dbt. Both run the SELECTs in sql/, which use dbt's notation."""
