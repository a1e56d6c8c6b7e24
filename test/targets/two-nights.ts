// A shop whose bronze tables are replaced each night, and the rows that its tables must hold after the second.
const INGESTED = "unmapped: [$._load_id, $._ingested_at, $._source_row_id]";

export const SHOP = {
  "ferry/ferry.yaml": "{version: 1, name: shop, models: {connection: warehouse}}",
  "ferry/connections.yaml": 'connections: [{name: warehouse, type: postgres, url: "${SINK_URL}"}]',
  "ferry/models/catalog.yaml": `{catalog_version: 1, vertical: shop, date_dimension: {start_year: 2025, end_year: 2025},
    canonical_fields: {amount: {entity: sale, type: int, description: "What was paid, in {{ whole }} euros."}}}`,
  "ferry/models/entities.yaml": `
spec_version: 1
entities:
  customer:
    {grain: a customer, key: [code], scd: type2, quarantine: {retention: 1w},
     fields: {code: {type: string}, tier: {type: string}, discount: {type: "decimal(3,1)"}}}
  sale:
    {grain: a sale, key: [id], partition_by: [days(sold_on)], quarantine: {retention: 1w},
     fields: {id: {type: int}, buyer: {type: string}, sold_on: {type: date}, amount: {type: int, canonical: amount}}}
relationships: [{name: sold_to, from: sale, to: customer, via: {buyer: code}, cardinality: many_to_one}]`,
  "ferry/models/customers.yaml": `{mapping_version: 1, source: customers, target: customer, key: {code: {from: $.code}},
    fields: {tier: {from: $.tier}, discount: {from: $.discount}}, ${INGESTED}}`,
  "ferry/models/sales.yaml": `{mapping_version: 1, source: sales, source_holds: whole_partitions, target: sale,
    key: {id: {from: $.id}}, ${INGESTED},
    fields: {buyer: {from: $.buyer}, sold_on: {from: $.sold_on},
      amount: {from: $.amount, quality: [{rule: range, max: 100, on_fail: quarantine}]}}}`,
  "ferry/models/metrics.yaml":
    "{metrics_version: 1, metrics: {revenue: {grain: sale, additivity: additive, agg: sum, expr: amount}}}",
  "ferry/models/marts.yaml": `
marts_version: 1
marts:
  sales:
    {grain: sale, base: sale, measures: [revenue],
     flatten: [{via: sold_to, prefix: buyer_, as_of: sold_on}, {date: sold_on, role: sold}]}
rollups:
  tiers: {of: sales, keep: [buyer_tier], measures: [revenue], materialization: incremental_by_key}
  days: {of: sales, keep: [sold_day], measures: [revenue], partition_by: [sold_day]}`,
};

const INGESTION = "_source_row_id serial, _load_id text, _ingested_at timestamptz";

export const BRONZE = `CREATE TABLE customers (code text, tier text, discount numeric(3,1), ${INGESTION});
  CREATE TABLE sales (id int, buyer text, sold_on date, amount int, ${INGESTION});`;

function night(number, customers, sales) {
  const stamp = `SET _load_id = 'night ${number}', _ingested_at = '2025-02-0${number}Z'`;
  return `DELETE FROM customers; INSERT INTO customers VALUES ${customers}; UPDATE customers ${stamp};
    DELETE FROM sales; INSERT INTO sales VALUES ${sales}; UPDATE sales ${stamp};
    UPDATE sales SET _source_row_id = -10 WHERE id = 10;`;
}

export const NIGHTS = [
  night(
    1,
    "('ann', NULL, 1), ('bob', 'basic', 2), (NULL, 'walk-in', 0)",
    `(1, 'ann', '2025-01-05', 10), (2, 'ann', '2025-01-05', 20), (3, 'bob', '2025-01-05', 30), (4, 'bob', '2025-01-06', 40),
     (5, 'bob', NULL, 5), (6, 'cy', '2025-01-07', 7), (7, 'bob', '2025-01-04', 500), (8, 'bob', NULL, 8), (NULL, 'bob', '2025-01-09', 1),
     (10, 'bob', '2025-01-02', 600), (11, 'bob', '2025-01-02', 700), (12, 'bob', '2025-01-12', 12), (13, 'bob', '2025-01-12', 13)`,
  ),
  // Ann gets a tier, and Cy is first seen. Sales 2 and 8 are deleted, 3 breaks the rule, 4 and the one without a key move
  // to other days, 9 comes late, and the days of 6 and 7 have left bronze. Sale 10 is mended in its own source row,
  // and 11 comes again in another. All that is left of the day of 12 and 13 is a row that breaks the rule.
  night(
    2,
    "('ann', 'gold', 1), ('bob', 'basic', 2), (NULL, 'walk-in', 0), ('cy', 'gold', 3)",
    `(1, 'ann', '2025-01-05', 10), (3, 'bob', '2025-01-05', 300), (4, 'bob', '2025-01-08', 40), (5, 'bob', NULL, 6),
     (9, 'bob', '2025-01-01', 9), (NULL, 'bob', '2025-01-10', 2), (10, 'bob', '2025-01-02', 60), (11, 'bob', '2025-01-02', 70), (12, 'bob', '2025-01-12', 800)`,
  ),
];

/** From a query to its rows. */
export const AFTER_SECOND_NIGHT = {
  "SELECT id, sold_on, amount FROM silver.sale ORDER BY id": [
    "1|2025-01-05|10",
    "4|2025-01-08|40",
    "5|∅|6",
    "6|2025-01-07|7",
    "9|2025-01-01|9",
    "10|2025-01-02|60",
    "11|2025-01-02|70",
    "∅|2025-01-10|2",
  ],
  "SELECT raw ->> 'amount', failed_rules, resolved_at IS NOT NULL FROM silver.sale__reject ORDER BY 1": [
    "300|{amount_range_max}|f",
    "500|{amount_range_max}|f",
    "600|{amount_range_max}|t",
    "700|{(superseded),amount_range_max}|f",
    "800|{amount_range_max}|f",
  ],
  "SELECT code, tier, valid_from = '1970-01-01', valid_to IS NULL FROM silver.customer ORDER BY code, valid_from": [
    "ann|∅|t|f",
    "ann|gold|f|t",
    "bob|basic|t|t",
    "cy|gold|t|t",
    "∅|walk-in|t|t",
  ],
  "SELECT buyer_tier, revenue FROM gold.mart_tiers ORDER BY 1": ["basic|181", "gold|7", "∅|16"],
  "SELECT to_char(sold_day, 'DD'), revenue FROM gold.mart_days ORDER BY 1": [
    "01|9",
    "02|130",
    "05|10",
    "07|7",
    "08|40",
    "10|2",
    "∅|6",
  ],
};
