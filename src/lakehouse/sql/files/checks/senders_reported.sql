-- Every sender that is open has reported, or the date's deadline has passed.
{% from "files/reports.sql" import senders_that_are %}
{{ senders_that_are("AWAITED") }}
