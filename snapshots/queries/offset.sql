WITH years AS (
  SELECT make_date(generate_series(2024, 2024), 1, 1) AS new_year
  UNION SELECT DISTINCT mart.business_year
  FROM gold.mart_tickets AS mart
  WHERE mart.business_year NOT BETWEEN make_date(2024, 1, 1) AND make_date(2024, 1, 1) AND isfinite(mart.business_year)
),
calendar_days AS (
  SELECT
    CAST(new_year + elapsed AS date) AS date_day,
    CAST(date_trunc('week', CAST(new_year + elapsed AS timestamp)) AS date) AS date_week,
    CAST(date_trunc('month', CAST(new_year + elapsed AS timestamp)) AS date) AS date_month,
    CAST(date_trunc('quarter', CAST(new_year + elapsed AS timestamp)) AS date) AS date_quarter,
    CAST(date_trunc('year', CAST(new_year + elapsed AS timestamp)) AS date) AS date_year
  FROM years
  CROSS JOIN generate_series(0, 365) AS elapsed
  WHERE new_year + elapsed < new_year + interval '1 year'
),
periods AS (
  SELECT calendar.date_month AS business_month, CAST(calendar.date_month + interval '-1 month' AS date) AS reads_from
  FROM calendar_days AS calendar
  GROUP BY calendar.date_month
),
tickets_earlier AS (
  SELECT periods.business_month, sum(mart.price) AS takings_earlier
  FROM gold.mart_tickets AS mart
  JOIN periods ON mart.business_month = periods.reads_from
  GROUP BY periods.business_month
),
tickets AS (
  SELECT mart.business_month, sum(mart.price) AS takings FROM gold.mart_tickets AS mart GROUP BY mart.business_month
),
combined AS (
  SELECT business_month, max(takings_earlier) AS takings_earlier, max(takings) AS takings
  FROM (
    SELECT business_month, takings_earlier, CAST(NULL AS numeric(38,2)) AS takings FROM tickets_earlier
    UNION ALL SELECT business_month, CAST(NULL AS numeric(38,2)) AS takings_earlier, takings FROM tickets
  ) AS parts
  GROUP BY business_month
),
answer AS (
  SELECT
    business_month AS business_day,
    trim_scale((CAST((takings - takings_earlier) AS numeric) / NULLIF(takings_earlier, 0))) AS monthly_growth
  FROM combined
)
SELECT business_day, monthly_growth FROM answer WHERE monthly_growth IS NOT NULL ORDER BY business_day NULLS FIRST;
