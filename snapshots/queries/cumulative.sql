WITH days AS (
  SELECT
    calendar.date_week AS business_week,
    max(calendar.date_day) AS as_of_day
  FROM (SELECT * FROM gold.dim_date WHERE date_day BETWEEN '2024-01-01' AND '2024-12-31') AS calendar
  GROUP BY calendar.date_week
),
takings_7d_by_day AS (
  SELECT
    mart.seat,
    mart.business_day AS row_day,
    sum(mart.price) AS takings_7d
  FROM gold.mart_tickets AS mart
  GROUP BY mart.seat, mart.business_day
),
takings_7d_windows AS (
  SELECT
    business_week,
    as_of_day,
    row_day
  FROM days
  JOIN (
    SELECT
      row_day
    FROM takings_7d_by_day
    GROUP BY row_day
  ) AS parts ON row_day <= as_of_day AND row_day > CAST(as_of_day + interval '-7 day' AS date)
  GROUP BY business_week, as_of_day, row_day
),
takings_7d AS (
  SELECT
    business_week,
    seat,
    sum(takings_7d) AS takings_7d
  FROM takings_7d_windows
  JOIN takings_7d_by_day USING (row_day)
  GROUP BY business_week, seat
)
SELECT
  business_week,
  seat,
  takings_7d
FROM takings_7d
WHERE takings_7d IS NOT NULL
ORDER BY business_week NULLS FIRST, seat COLLATE "C" NULLS FIRST;
