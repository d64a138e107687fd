{#- Only ever a dry run, which prices what a step reads of bronze. A script cannot be priced in advance. -#}
SELECT {{ columns_of("bronze", source.name) | names }}
FROM {{ bronze[source.name] }}
WHERE DATE(`{{ source.arrival }}`) BETWEEN @first_date AND @last_date
