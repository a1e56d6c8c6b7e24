WITH closing_bags_by_day AS (
  SELECT
    mart.business_month,
    mart.venue_city,
    sum(mart.bags) AS closing_bags,
    mart.business_day = max(mart.business_day) OVER (PARTITION BY mart.business_month) AS is_last_day
  FROM gold.mart_stock AS mart
  WHERE mart.business_day IS NOT NULL
  GROUP BY mart.business_month, mart.venue_city, mart.business_day
),
closing_bags AS (
  SELECT business_month, venue_city, max(closing_bags) AS closing_bags
  FROM closing_bags_by_day
  WHERE is_last_day
  GROUP BY business_month, venue_city
),
answer AS (SELECT business_month AS month, venue_city, closing_bags FROM closing_bags)
SELECT month, venue_city, closing_bags FROM answer ORDER BY month NULLS FIRST, venue_city COLLATE "C" NULLS FIRST;
