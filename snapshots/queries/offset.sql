WITH periods AS (
  SELECT
    calendar.date_month AS business_month,
    CAST(calendar.date_month + interval '-1 month' AS date) AS reads_from
  FROM (SELECT * FROM gold.dim_date WHERE date_day BETWEEN '2024-01-01' AND '2024-12-31') AS calendar
  GROUP BY calendar.date_month
),
tickets_earlier AS (
  SELECT
    periods.business_month,
    sum(mart.price) AS takings_earlier
  FROM gold.mart_tickets AS mart
  JOIN periods ON mart.business_month = periods.reads_from
  GROUP BY periods.business_month
),
tickets AS (
  SELECT
    mart.business_month,
    sum(mart.price) AS takings
  FROM gold.mart_tickets AS mart
  GROUP BY mart.business_month
),
combined AS (
  SELECT
    business_month,
    max(takings_earlier) AS takings_earlier,
    max(takings) AS takings
  FROM (
    SELECT
      business_month,
      takings_earlier,
      CAST(NULL AS numeric(38,2)) AS takings
    FROM tickets_earlier
    UNION ALL
    SELECT
      business_month,
      CAST(NULL AS numeric(38,2)) AS takings_earlier,
      takings
    FROM tickets
  ) AS parts
  GROUP BY business_month
),
answer AS (
  SELECT
    business_month AS business_day,
    trim_scale((CAST((takings - takings_earlier) AS numeric) / NULLIF(takings_earlier, 0))) AS monthly_growth
  FROM combined
)
SELECT
  business_day,
  monthly_growth
FROM answer
WHERE monthly_growth IS NOT NULL
ORDER BY business_day NULLS FIRST;
