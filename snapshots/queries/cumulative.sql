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
  CROSS JOIN generate_series(-6, 371) AS elapsed
  WHERE CAST(date_trunc('week', CAST(new_year + elapsed AS timestamp)) AS date) > new_year - 7
    AND CAST(date_trunc('week', CAST(new_year + elapsed AS timestamp)) AS date) < new_year + interval '1 year'
  GROUP BY new_year + elapsed
),
days AS (
  SELECT calendar.date_week AS business_week, max(calendar.date_day) AS as_of_day
  FROM calendar_days AS calendar
  GROUP BY calendar.date_week
),
takings_7d_by_day AS (
  SELECT mart.seat, mart.business_day AS row_day, sum(mart.price) AS takings_7d
  FROM gold.mart_tickets AS mart
  GROUP BY mart.seat, mart.business_day
),
takings_7d_windows AS (
  SELECT business_week, as_of_day, row_day
  FROM days
  JOIN (SELECT row_day FROM takings_7d_by_day GROUP BY row_day) AS parts
    ON row_day <= as_of_day AND row_day > CAST(as_of_day + interval '-7 day' AS date)
  GROUP BY business_week, as_of_day, row_day
),
takings_7d AS (
  SELECT business_week, seat, sum(takings_7d) AS takings_7d
  FROM takings_7d_windows
  JOIN takings_7d_by_day ON takings_7d_by_day.row_day = takings_7d_windows.row_day
  GROUP BY business_week, seat, as_of_day
)
SELECT business_week, seat, takings_7d
FROM takings_7d
WHERE takings_7d IS NOT NULL
ORDER BY business_week NULLS FIRST, seat COLLATE "C" NULLS FIRST;
