{{ project_sql("reporting/" ~ name ~ ".sql") }}
