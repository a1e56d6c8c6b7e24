WITH tickets AS (
  SELECT mart.city_country, sum(mart.price) AS takings
  FROM gold.mart_tickets AS mart
  WHERE mart.business_year = date '2024-01-01'
  GROUP BY mart.city_country
),
shifts AS (
  SELECT mart.city_country, count(mart.id) AS shifts_worked
  FROM gold.mart_shifts AS mart
  WHERE mart.business_year = date '2024-01-01'
  GROUP BY mart.city_country
),
combined AS (
  SELECT city_country, max(takings) AS takings, max(shifts_worked) AS shifts_worked
  FROM (
    SELECT city_country, takings, CAST(NULL AS bigint) AS shifts_worked FROM tickets
    UNION ALL SELECT city_country, CAST(NULL AS numeric(38,2)) AS takings, shifts_worked FROM shifts
  ) AS parts
  GROUP BY city_country
),
answer AS (
  SELECT city_country, takings, trim_scale((CAST(takings AS numeric) / NULLIF(shifts_worked, 0))) AS takings_per_shift
  FROM combined
)
SELECT city_country, takings, takings_per_shift FROM answer ORDER BY city_country COLLATE "C" NULLS FIRST;
