{{ project_sql("../seeds/incident/" ~ act) }}
