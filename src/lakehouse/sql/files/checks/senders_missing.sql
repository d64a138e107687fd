-- No sender is still missing after the deadline. A late file fills its gap.
{% from "files/reports.sql" import senders_that_are %}
{{ senders_that_are("MISSING") }}
