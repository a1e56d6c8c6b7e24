import { LosslessNumber } from "lossless-json";
import { describe, expect, test } from "vitest";
import { compileCinema } from "../../../test/support/cinema.js";
import { planQuery } from "./plan-query.js";

const { models } = compileCinema((m) => {
  m.entities.ticket.fields.extras = { type: "variant" };
  m.mappings.tickets.fields.extras = { from: "$.seat" };
  m.metrics.unlisted = m.metrics.cheapest;
});
const ask = (request, on = models) => planQuery(on, { metrics: ["takings"], ...request });
const whereOf = (filters) =>
  /WHERE (.*?)\n\)/s.exec(ask({ filters }).plan.sql)[1].replaceAll("mart.", "").replace(/\s+/g, " ");
const pairs = (length) => ({ $or: Array.from({ length }, (_, id) => ({ id, seat: "box" })) });

const REFUSED = {
  UnknownMember: [
    [/did you mean `takings`/, { metrics: ["taking"] }],
    [/nothing supplies `booking_fee`/, { metrics: ["fees"] }],
    [/it is a metric.*--having/, { filters: { takings: 1 } }],
    [/it is a dimension.*--where/, { having: { seat: "box" } }],
    [/did you mean `seat`/, { dimensions: ["saet"] }],
    [/no dimension `row`/, { metrics: ["unlisted"], filters: { row: { $regex: "a" } }, limit: 0 }],
  ],
  UnreachableAtGrain: [
    [/`shifts` has it/, { filters: { hours: 1 } }],
    [/no mart lists `unlisted`/, { metrics: ["unlisted"] }],
    [/`shifts` does not.*they share .*`city_country`/, { metrics: ["takings_per_shift"], dimensions: ["seat"] }],
    [/`shift.venue` in `shifts`, but `ticket.venue`/, { metrics: ["takings_per_shift"], filters: { venue: "rex" } }],
    [/`shifts` does not/, { metrics: ["takings_per_shift"], dimensions: ["month"], policy: { guest: "g1" } }],
    [/`shifts` does not.*`metric_time`/, { metrics: ["takings_per_shift"], dimensions: ["booked_month"] }],
  ],
  AmbiguousDimension: [[/`booked_month` or `business_month`/, { dimensions: ["month"], limit: 0 }]],
  InvalidRequest: [
    [/names no metric/, { metrics: [] }],
    [/twice/, { metrics: ["takings", "takings"] }],
    [/both `booked_year`/, { dimensions: ["booked_day", "booked_month"], time_grain: "year" }],
    [/not a period/, { time_grain: "hour" }],
    [/did you mean `limit`/, { limt: 1 }],
    [/at least 1/, { limit: 0.5, filters: { id: "a" } }],
    [/no column `guests` to order by/, { order_by: [{ field: "guests" }] }],
    [/`asc` or `desc`/, { order_by: [{ field: "takings", direction: "down" }] }],
    [/did you mean `\$neq`/, { filters: { seat: { $ne: "a" } } }],
    [/one or more values/, { filters: { seat: [] } }],
    [/takes one value/, { filters: [{ dimension: "seat", op: "eq", values: ["a", "b"] }] }],
    [/nothing compares with null/, { filters: { seat: ["a", null] } }],
    [/one or more filters/, { filters: { $or: [] } }],
    [/is an object/, { filters: "seat = 1" }],
    [/no date role/, { metrics: ["takings_7d"], dimensions: ["seat"] }],
    [/several date roles/, { metrics: ["monthly_growth"], dimensions: ["booked_day", "business_day"] }],
    [/a week can lie in two months/, { metrics: ["takings_7d"], dimensions: ["booked_week", "booked_month"] }],
    [/no quarter encloses a year/, { metrics: ["bags_since_quarter"], dimensions: ["year"] }],
    [
      /cut the look-back short/,
      {
        metrics: ["takings_7d"],
        dimensions: ["booked_day"],
        filters: { $or: [{ booked_day: "2024-01-01" }, { id: 1 }] },
      },
    ],
  ],
  FilterTypeMismatch: [
    [/int, and "1" is not/, { filters: { id: "1", seat: { $regex: "a" } } }],
    [/int, and 1.5 is not/, { filters: { id: 1.5 } }],
    [/int, and 9223372036854775808 is not/, { filters: { id: 2n ** 63n } }],
    [/string, and true is not/, { filters: { seat: true } }],
    [/`takings` is decimal.*true is not/, { having: { takings: true } }],
    [/a real date/, { filters: { business_day: "2024-02-30" } }],
    [/matches only text/, { filters: { id: { $like: "1%" } } }],
    [/variant, which cannot be filtered/, { filters: { extras: null } }],
  ],
  UnsupportedTextOperator: [[/\$like/, { filters: { seat: { $regex: "^b" } } }]],
  UnsupportedSetRelation: [[/\$in/, { filters: { seat: { $overlaps: ["a"] } } }]],
  UnsupportedHierarchy: [[/each level/, { filters: { seat: { $ancestor_of: "a" } } }]],
  UnsupportedNegation: [[/cannot be negated/, { filters: { $not: { seat: { $ilike: "b%" } } } }]],
  FilterTooComplex: [
    [/more than 64/, { filters: pairs(7) }],
    [/more than 64/, { filters: pairs(5000) }],
    [/nested/, { filters: Array.from({ length: 10_000 }).reduce((inner) => ({ $not: inner }), { id: 1 }) }],
  ],
  InvalidLiteral: [
    [/not a finite number/, { filters: { price: Number.NaN } }],
    [/not a finite number/, { filters: { price: { $lt: "Infinity" } } }],
    [/nothing to escape/, { filters: { seat: { $like: "a\\\\\\" } } }],
    [/Postgres can hold/, { filters: { seat: "a\0" } }],
  ],
  UnsupportedSortNulls: [[/first ascending/, { order_by: [{ field: "takings", nulls: "last" }] }]],
  UnsupportedPagination: [[/filter past/, { offset: 10 }]],
};

describe.each(Object.entries(REFUSED))("%s", (code, cases) => {
  test.each(cases)("%s", (text, request) => {
    const { refusal } = ask(request);
    expect(refusal?.code).toBe(code);
    expect(`${refusal.message} ${refusal.help}`).toMatch(text);
  });
});

test.each([
  [{ seat: "it's", guest: null }, "seat = 'it''s' AND guest IS NULL"],
  [{ $not: { seat: ["a", "b"], id: { $gt: 1 } } }, "(seat NOT IN ('a', 'b') OR id <= 1)"],
  [{ $not: { $or: [{ guest: null }, { $not: { id: 1 } }] } }, "guest IS NOT NULL AND id = 1"],
  [{ $or: [{ id: 1, seat: "a" }, { id: 2 }] }, "(id = 2 OR id = 1) AND (id = 2 OR seat = 'a')"],
  [{ seat: { $like: ["a%", "b_"], $lt: "c" } }, `(seat LIKE 'a%' OR seat LIKE 'b_') AND seat COLLATE "C" < 'c'`],
  [
    { price: [new LosslessNumber("0.12345678901234567891"), "2.50", 1e-7, 1.5e21] },
    "price IN (0.12345678901234567891, 2.50, 0.0000001, 1500000000000000000000)",
  ],
  [{ booked_at: { $gte: "2024-01-01T01:00:00+02:00" } }, "booked_at >= timestamp '2023-12-31 23:00:00'"],
  [
    [
      [
        { dimension: "id", op: "eq", values: [1] },
        { dimension: "seat", op: "is_null", values: [false] },
      ],
    ],
    "(id = 1 OR seat IS NOT NULL)",
  ],
])("filter %#", (filters, expected) => expect(whereOf(filters)).toBe(expected));

test("64 clauses are allowed", () => expect(whereOf(pairs(6)).split(" AND ")).toHaveLength(64));

test("a measure is read from the cheapest mart that lists it, whatever is asked", () => {
  const withSlim = (cost) =>
    compileCinema((m) => {
      m.marts.slim = {
        grain: "ticket",
        base: "ticket",
        flatten: [{ date: "shown_on", role: "business" }],
        measures: ["takings"],
        cost_hint: cost,
      };
    }).models;
  expect(ask({}, withSlim(2)).plan.marts).toEqual(["tickets"]);
  expect(ask({}, withSlim(1)).plan.marts).toEqual(["slim"]);
  expect(ask({ dimensions: ["venue_city"] }, withSlim(1)).refusal.code).toBe("UnreachableAtGrain");
});

test("it warns of what had no effect", () => {
  expect(ask({ time_grain: "week", limit: 50_001 }).plan).toMatchObject({
    warnings: [expect.stringContaining("no effect"), "the limit was lowered to 50000"],
    sql: expect.stringMatching(/LIMIT 50000$/),
  });
});

test.each([
  ["month", { booked_day: { $lte: "2024-02-15" } }, "part of the month of 2024-02-01"],
  ["month", { booked_day: { $gt: "2024-03-01" } }, "part of the month of 2024-03-01"],
  ["month", { booked_day: { $nin: ["2024-12-31"] } }, "part of the month of 2024-12-01"],
  ["month", { booked_week: "2024-01-01" }, "part of the month of 2024-01-01"],
  ["week", { booked_month: "2024-01-01" }, "part of the week of 2024-01-29"],
  ["year", { booked_quarter: { $lt: "2024-10-01" } }, "part of the year of 2024-01-01"],
  ["month", { booked_at: { $gt: "2024-01-01" } }, "`booked_at` would cut the look-back short"],
  ["month", { booked_day: { $gte: "2024-02-01", $lte: "2024-02-29" } }, undefined],
  ["month", { booked_day: { $gt: "2024-01-31", $lt: "2024-04-01", $null: false } }, undefined],
  ["month", { booked_month: { $gte: "2024-01-15" }, booked_day: { $gte: "2024-01-20" } }, undefined],
  ["day", { booked_day: { $lte: "2024-02-15" } }, undefined],
])("an offset by %s under %j", (grain, filters, words) => {
  const { refusal } = ask({ metrics: ["monthly_growth"], dimensions: [`booked_${grain}`], filters });
  expect(refusal?.message).toEqual(words && expect.stringContaining(words));
});

test("looking back needs the calendar", () => {
  const without = compileCinema((m) => delete m.catalog.date_dimension).models;
  expect(ask({ metrics: ["takings_7d"], dimensions: ["booked_day"] }, without).refusal.help).toMatch(/date_dimension/);
});

test("metrics that double at every step are refused, not written out", () => {
  const doubling = compileCinema(({ metrics }) => {
    for (let step = 1; step <= 60; step += 1) {
      const input = { metric: step === 1 ? "takings" : `m${step - 1}` };
      metrics[`m${step}`] = {
        additivity: "non_additive",
        derived: { expr: "a + b", inputs: { a: input, b: { ...input } } },
      };
    }
  }).models;
  expect(ask({ metrics: ["m60"] }, doubling).refusal.message).toMatch(/more than 500/);
});

test.each([
  [
    "across-marts",
    {
      metrics: ["takings", "takings_per_shift"],
      dimensions: ["city_country"],
      filters: { business_year: "2024-01-01" },
    },
  ],
  ["semi-additive", { metrics: ["closing_bags"], dimensions: ["month", "venue_city"] }],
  ["offset", { metrics: ["monthly_growth"], dimensions: ["business_day"], time_grain: "month" }],
  ["cumulative", { metrics: ["takings_7d"], dimensions: ["business_week", "seat"] }],
])("the SQL of %s", (name, request) =>
  expect(`${ask(request).plan.sql};\n`).toMatchFileSnapshot(`../../../snapshots/queries/${name}.sql`),
);
