import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { listMetrics, planQuery } from "../../compiler/models/query/index.js";
import { OUTLINE_FILE } from "../../compiler/models/outline/index.js";
import { diffModels } from "../../compiler/review/models/index.js";
import { compile } from "../../project/library.js";
import { openMetrics } from "../../project/metrics.js";
import { faults, useWarehouse } from "../models/warehouse.js";
import { postgresUrl } from "../support/postgres.js";
import { addDays, START } from "./naive-metrics.js";

const TABLES = {
  town: { id: "int", name: "string" },
  buyer: { id: "int", tier: "string", joined: "date", referrer: "int" },
  sale: {
    id: "int",
    buyer: "int",
    billed_to: "int",
    sent_to: "int",
    channel: "string",
    placed: "timestamp",
    sent: "date",
  },
  line: { id: "int", sale: "int", item: "string", paid: "int" },
};
const ALL_TIME = { cumulative: { window: "all" } };

/** The documents of a shop whose lines have no date of their own, after `edit` has changed them. */
function shop(edit: (models) => unknown = () => {}) {
  const mapValues = (object, change) =>
    Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
  const entities = mapValues(TABLES, (fields, name) => ({
    grain: `a ${name}`,
    key: ["id"],
    fields: mapValues(fields, (type) => ({ type })),
  }));
  entities.buyer.scd = "type2";
  const mappings = mapValues(TABLES, (fields, name) => {
    const { id, ...others } = mapValues(fields, (type, field) => ({
      from: `$.${field}`,
      zone_in: type === "timestamp" ? "UTC" : undefined,
    }));
    return { mapping_version: 1, source: name, target: name, key: { id }, fields: others };
  });
  const relationships = [
    ["line", "sale", "sale"],
    ["sale", "buyer", "buyer"],
    ["sale", "billed_to", "town"],
    ["sale", "sent_to", "town"],
    ["buyer", "referrer", "buyer"],
  ].map(([from, column, to]) => ({
    name: `${from}_${column}`,
    from,
    to,
    via: { [column]: "id" },
    cardinality: "many_to_one",
  }));
  const ofLines = (additivity, agg, expr, more = {}) => ({ grain: "line", additivity, agg, expr, ...more });
  const ofTea = { filter: [{ dimension: "item", op: "eq", values: ["tea"] }] };
  const metrics = {
    paid_sum: ofLines("additive", "sum", "paid"),
    middle: ofLines("non_additive", "median", "paid"),
    middle_tea: ofLines("non_additive", "median", "paid", ofTea),
    middle_30d: ofLines("non_additive", "median", "paid", { cumulative: { window: "30 days" } }),
    middle_ever: ofLines("non_additive", "median", "paid", ALL_TIME),
    paid_ever: ofLines("additive", "sum", "paid", ALL_TIME),
    least_ever: ofLines("additive", "min", "paid", { cumulative: { window: "all", period_agg: "first" } }),
    teas_ever: ofLines("additive", "count", "id", { ...ofTea, cumulative: { window: "all", period_agg: "average" } }),
    prices_ever: ofLines("distinct_count", "count_distinct", "paid", ALL_TIME),
    sales: { grain: "sale", additivity: "additive", agg: "count" },
    sales_ever: { grain: "sale", additivity: "additive", agg: "count", ...ALL_TIME },
    buyers: { grain: "buyer", additivity: "additive", agg: "count" },
    buyers_ever: { grain: "buyer", additivity: "additive", agg: "count", ...ALL_TIME },
    per_sale: { additivity: "ratio", ratio: { numerator: "paid_ever", denominator: "sales_ever" } },
    ever_before: {
      additivity: "non_additive",
      derived: { expr: "a", inputs: { a: { metric: "paid_ever", offset: { window: "7 days" } } } },
    },
  };
  const measures = (grain) => Object.keys(metrics).filter((name) => metrics[name].grain === grain);
  const marts = mapValues(
    {
      line: [
        { via: "line_sale", prefix: "sale_" },
        { via: "sale_buyer", prefix: "then_", as_of: "sale_placed" },
        { via: "sale_billed_to", prefix: "billing_" },
        { date: "sale_placed", role: "bought" },
      ],
      sale: [
        { via: "sale_buyer", prefix: "past_", as_of: "placed" },
        { via: "sale_buyer", prefix: "now_", reading: "current" },
        { via: "sale_sent_to", prefix: "shipping_" },
        { date: "placed", role: "ordered" },
        { date: "sent", role: "shipped" },
      ],
      buyer: [
        { via: "buyer_referrer", prefix: "referrer_", reading: "current" },
        { date: "joined", role: "came" },
      ],
    },
    (flatten, base) => ({ grain: base, base, flatten, measures: measures(base) }),
  );
  marts.buyer.reading = "current";
  marts.line.partition_by = ["bought_month"];
  const rollups = {
    monthly: { of: "line", keep: ["bought_month"], measures: ["paid_sum"], materialization: "incremental_by_key" },
  };
  edit({ entities, mappings, relationships, metrics, marts, rollups });
  const documents = {
    ...mappings,
    catalog: { catalog_version: 1, vertical: "shops", date_dimension: { start_year: 2024, end_year: 2024 } },
    model: { spec_version: 1, entities, relationships },
    metrics: { metrics_version: 1, metrics },
    marts: { marts_version: 1, marts, rollups },
  };
  return mapValues(documents, (document) => JSON.stringify(document, undefined, 1));
}

function compileShop(edit?) {
  const files = Object.entries(shop(edit)).map(([name, text]) => [`models/${name}.yaml`, text]);
  return compile({ "ferry.yaml": "{version: 1, name: shop}", ...Object.fromEntries(files) });
}

const compiled = compileShop();
const withTowns = compileShop(({ entities, mappings, metrics, marts }) => {
  entities.town.fields.founded = { type: "date" };
  mappings.town.fields.founded = { from: "$.founded" };
  metrics.towns = { grain: "town", additivity: "additive", agg: "count" };
  marts.town = { grain: "town", base: "town", flatten: [{ date: "founded", role: "founded" }], measures: ["towns"] };
  marts.line.flatten.push({ via: "sale_sent_to", prefix: "delivery_" });
});

test("a joined key may have the name of the column that it is joined by, and of no other", () => {
  const joinedBy = (column) =>
    compileShop(({ entities, mappings, relationships }) => {
      entities.line.fields.sale_id = { type: "int" };
      mappings.line.fields.sale_id = { from: "$.sale" };
      relationships[0].via = { [column]: "id" };
    });
  expect(joinedBy("sale_id").diagnostics).toEqual([]);
  expect(joinedBy("sale").diagnostics).toMatchObject([{ message: expect.stringContaining("a column `sale_id`") }]);
});

test.each([
  ["paid_sum,sales", "channel", ["sale_channel", "channel"]],
  ["paid_sum,sales", "sale_id", ["sale_id", "id"]],
  ["paid_sum,sales", "past_tier", ["then_tier", "past_tier"]],
  ["paid_sum,sales", "shipping_name", ["delivery_name", "shipping_name"]],
  ["paid_sum,sales", "ordered_week", ["bought_week", "ordered_week"]],
  ["sales,buyers", "tier", ["now_tier", "tier"]],
  ["sales,towns", "name", ["shipping_name", "name"]],
  ["sales,buyers", "metric_time", ["ordered_day", "came_day"]],
  ["paid_sum,sales", "sale", ["sale", "id"]],
  ["sales,buyers", "buyer", ["buyer", "id"]],
  ["paid_sum,sales", "id", /`line.id` in `line`, but `sale.id`/],
  ["paid_sum,sales", "billing_name", /`sale` does not/],
  ["paid_sum,sales", "now_tier", /`line` does not/],
  ["paid_sum,buyers", "tier", /`line` does not/],
  ["sales,buyers", "referrer_tier", /`sale` does not/],
  ["paid_sum,towns", "name", /could be `billing_name` or `delivery_name`/],
  ["paid_sum,towns", "billing_name", /`town` does not/],
])("%s by %s", (metrics, name, expected) => expectColumns(withTowns, metrics, name, expected));

function useNaturalPrefixes({ entities, mappings, relationships, marts }) {
  entities.buyer.scd = "type1";
  entities.sale.fields.buyer_id = { type: "int" };
  mappings.sale.fields.buyer_id = { from: "$.buyer" };
  relationships[1].via = { buyer_id: "id" };
  marts.line.flatten[1] = { via: "sale_buyer", prefix: "buyer_" };
  marts.sale.flatten.splice(0, 2, { via: "sale_buyer", prefix: "buyer_" });
  marts.buyer.flatten.shift();
  delete marts.buyer.reading;
}
const withNaturalPrefixes = compileShop(useNaturalPrefixes);

test.each([
  ["paid_sum,sales", "buyer_id", ["sale_buyer_id", "buyer_id"]],
  ["sales,paid_sum", "buyer_id", ["buyer_id", "sale_buyer_id"]],
  ["paid_sum,sales", "sale_buyer_id", ["sale_buyer_id", "buyer_id"]],
  ["paid_sum,sales,buyers", "buyer_id", ["sale_buyer_id", "buyer_id", "id"]],
  ["paid_sum,buyers", "buyer_id", ["sale_buyer_id", "id"]],
  ["paid_sum", "buyer_id", ["sale_buyer_id"]],
  ["paid_sum", "billing_id", ["billing_id"]],
  ["paid_sum,sales", "billing_id", /joined key in `line`.*only the foreign key/],
  ["paid_sum,sales", "sale_billed_to", ["sale_billed_to", "billed_to"]],
])("a foreign key is the key that it is joined to: %s by %s", (metrics, name, expected) =>
  expectColumns(withNaturalPrefixes, metrics, name, expected),
);

function expectColumns({ models }, metrics, name, expected) {
  const { plan, refusal } = planQuery(models, { metrics: metrics.split(","), dimensions: [name] });
  const columnOf = ({ reasons }) => reasons.join("\n").match(/is its column (\w+)/)?.[1] ?? name;
  if (expected instanceof RegExp) expect(refusal?.message).toMatch(expected);
  else expect(plan?.explanations.map(columnOf)).toEqual(expected);
}

test("what is listed is what is answered", () => {
  const { gold } = compiled.models;
  const names = [
    ...new Set([...gold.marts.values()].flatMap(({ columns }) => [...columns.keys()])),
    "month",
    "metric_time",
  ];
  expect(listMetrics(gold).metrics.map(({ name }) => name)).toEqual([...gold.metrics.keys()].map(String).sort());
  for (const metrics of [["middle"], ["per_sale"], ["sales_ever"], ["sales", "buyers"]]) {
    const [{ dimensions, needs_one_of: dates }] = listMetrics(gold, metrics).metrics;
    const answers = (...by) => !planQuery(compiled.models, { metrics, dimensions: by }).refusal;
    const alone = names.filter((name) => answers(name));
    const taken = names.filter((name) => alone.includes(name) || (dates && answers(dates[0], name)));
    expect(dimensions.filter((name) => names.includes(name))).toEqual(taken.map(String).sort());
    expect((dates ?? dimensions).filter((name) => names.includes(name))).toEqual(alone.map(String).sort());
  }
});

test.each([
  ["UnprovableRollup", ({ rollups }) => rollups.monthly.measures.push("middle")],
  ["FanoutRisk", ({ metrics }) => Object.assign(metrics.middle, { expr: "sale_buyer" })],
  ["GuardrailError", ({ marts }) => marts.line.flatten.unshift({ date: "sale_sent", role: "early" })],
])("a model is refused with %s", (code, edit) => {
  expect(compileShop(edit).diagnostics.filter(({ severity }) => severity === "error")).toMatchObject([{ code }]);
});

test("a change to how lines find their sale reaches the metrics that it dates", () => {
  const edited = compileShop(({ mappings }) => Object.assign(mappings.line.fields.sale, { from: "$.basket" }));
  expect(diffModels(compiled.files.get(OUTLINE_FILE), edited.files.get(OUTLINE_FILE)).downstream_impact).toContain(
    "paid_sum",
  );
});

describe.skipIf(!postgresUrl)("lines dated by their sale", () => {
  const start = useWarehouse();
  const sample = (arbitrary, numRuns) =>
    fc.sample(arbitrary, { seed: 7, numRuns, unbiased: true }).map((row, id) => ({ ...row, id }));
  const orNull = (arbitrary) => fc.option(arbitrary, { freq: 8 });
  // From before the calendar starts. Late in the UTC day, which in the warehouse's own zone is the next.
  const day = fc.integer({ min: -20, max: 90 }).map((offset) => addDays("2024-01-01", offset));
  const sales = sample(fc.record({ day: orNull(day), channel: orNull(fc.constantFrom("web", "desk")) }), 25);
  const lines = sample(
    fc.record({ sale: orNull(fc.nat(26)), item: fc.constantFrom("tea", "jam"), paid: orNull(fc.nat(15)) }),
    70,
  );
  const insert = (table, rows) =>
    `INSERT INTO ${table} SELECT * FROM json_populate_recordset(NULL::public.${table}, '${JSON.stringify(rows)}');`;
  const setUp = `
    CREATE TABLE town (id int, name text);
    CREATE TABLE buyer (id int, tier text, joined date, referrer int);
    CREATE TABLE sale (id int, buyer int, billed_to int, sent_to int, channel text, placed timestamptz, sent date);
    CREATE TABLE line (id int, sale int, item text, paid int);
    INSERT INTO buyer VALUES (1, 'tin', '2024-02-02');
    ${insert(
      "sale",
      sales.map((sale) => ({ ...sale, buyer: 1, placed: sale.day && `${sale.day}T23:30Z` })),
    )}
    ${insert("line", lines)}`;

  const paid = (rows) =>
    rows
      .map((row) => row.paid)
      .filter((value) => value !== null)
      .sort((a, b) => a - b);
  const sum = (values) => (values.length > 0 ? values.reduce((a, b) => a + b) : null);
  const median = (values) =>
    values.length > 0 ? (values[(values.length - 1) >> 1] + values[values.length >> 1]) / 2 : null;
  const teas = (rows) => rows.filter(({ item }) => item === "tea");
  const digits = (value) => (value === null ? null : Number(Number(value).toFixed(6)));

  /** Each metric for the days of one period, from the rows of one channel. */
  function byHand(days, ownLines, ownSales) {
    const between = (rows, first, last) =>
      rows.filter((row) => row.day !== null && row.day >= first && row.day <= last);
    const upTo = (last, rows = ownLines) => between(rows, "", last);
    const [within, ever] = [between(ownLines, days[0], days.at(-1)), upTo(days.at(-1))];
    const salesEver = upTo(days.at(-1), ownSales).length || null;
    const dailyTeas = days
      .map((each) => upTo(each))
      .filter((rows) => rows.length > 0)
      .map((rows) => teas(rows).length);
    return {
      middle: median(paid(within)),
      middle_tea: median(paid(teas(within))),
      middle_30d: median(paid(between(ownLines, addDays(days.at(-1), -29), days.at(-1)))),
      middle_ever: median(paid(ever)),
      paid_ever: sum(paid(ever)),
      least_ever: paid(upTo(days[0]))[0] ?? null,
      teas_ever: dailyTeas.length > 0 ? sum(dailyTeas) / dailyTeas.length : null,
      prices_ever: ever.length > 0 ? new Set(paid(ever)).size : null,
      sales: between(ownSales, days[0], days.at(-1)).length || null,
      per_sale: paid(ever).length > 0 ? sum(paid(ever)) / salesEver : null,
      ever_before: sum(paid(upTo(addDays(days.at(-1), -7)))),
    };
  }

  test("a foreign key that matches no row is one group in every mart", async () => {
    const project = await start(
      `${setUp}
      TRUNCATE sale, line;
      INSERT INTO buyer VALUES (2, 'gold', '2024-02-03');
      INSERT INTO sale (id, buyer) VALUES (1, 1), (2, 1), (3, 99), (4, NULL);
      INSERT INTO line (id, sale, paid) VALUES (1, 1, 1), (2, 1, 2), (3, 3, 4), (4, 4, 8), (5, 77, 16), (6, NULL, 32);`,
      shop(useNaturalPrefixes),
    );
    expect(faults(await project.run())).toEqual([]);
    const metrics = openMetrics(project.path("ferry"), { env: project.env });
    async function ask(request) {
      const { rows } = await metrics.query({ metrics: ["paid_sum", "sales", "buyers"], ...request });
      return rows.map((row) => Object.values(row).join("|"));
    }
    expect(await ask({ dimensions: ["buyer_id"] })).toEqual(["|56|1|", "1|3|2|1", "2|||1", "99|4|1|"]);
    expect(await ask({ dimensions: ["buyer_tier"] })).toEqual(["|60|2|", "gold|||1", "tin|3|2|1"]);
    expect(await ask({ filters: { buyer_id: 99 } })).toEqual(["4|1|0"]);
    expect(await ask({ metrics: ["paid_sum"], dimensions: ["buyer_id"] })).toEqual(["|56", "1|3", "99|4"]);
    expect(await ask({ metrics: ["paid_sum", "buyers"], filters: { buyer_id: 99 } })).toEqual(["4|0"]);
    for (const [target, file, expected] of [
      ["cube", "model/cubes/line.yml", /name: buyer_id\s+sql: "?\{CUBE\}\.sale_buyer_id/],
      ["metricflow", "semantic_manifest.json", /"name": "buyer_id",\s+"expr": "sale_buyer_id"/],
    ]) {
      const others = metrics.list().filter(({ name }) => !["paid_sum", "sales"].includes(name));
      const without = others.map(({ name }) => `--without-metric ${name}`).join(" ");
      expect(await project.ferryc(`compile --target ${target} --out ${target} ${without}`)).toMatchObject({ exit: 0 });
      expect(project.read(`${target}/${file}`)).toMatch(expected);
    }
  });

  test("every answer is the one worked out by hand, also after a sale is moved", async () => {
    const project = await start(setUp, shop());
    expect(faults(await project.run())).toEqual([]);
    const metrics = openMetrics(project.path("ferry"), { env: project.env });
    const dated = lines.map((line) => ({ day: null, channel: null, ...sales[line.sale], ...line }));
    const quarter = Array.from({ length: 91 }, (_, offset) => addDays("2024-01-01", offset));
    const names = Object.keys(byHand(quarter, [], []));
    const filters = { metric_time: { $gte: quarter[0], $lte: quarter.at(-1) } };
    for (const grain of ["day", "week", "month"]) {
      const expected = [...new Set(quarter.map(START[grain]))]
        .flatMap((period) =>
          [null, "desk", "web"].map((channel) => {
            const days = quarter.filter((each) => START[grain](each) === period);
            const [ownLines, ownSales] = [dated, sales].map((rows) => rows.filter((row) => row.channel === channel));
            return [period, channel, ...Object.values(byHand(days, ownLines, ownSales)).map(digits)];
          }),
        )
        .filter((row) => row.slice(2).some((value) => value !== null));
      const request = { metrics: names, dimensions: ["metric_time", "channel"], time_grain: grain, filters };
      const { rows } = await metrics.query(request);
      expect(rows.map((row) => [row.metric_time, row.channel, ...names.map((name) => digits(row[name]))])).toEqual(
        expected,
      );

      const having = { $or: [{ middle: { $gt: "7.5" } }, { sales: { $gte: 3 } }] };
      const { rows: kept } = await metrics.query({ ...request, metrics: ["paid_ever"], having, limit: 4 });
      const value = (row, name) => row[2 + names.indexOf(name)];
      expect(kept.map((row) => Object.values(row))).toEqual(
        expected
          .filter((row) => value(row, "middle") > 7.5 || value(row, "sales") >= 3)
          .slice(0, 4)
          .map((row) => [row[0], row[1], value(row, "paid_ever")?.toString() ?? null]),
      );
    }
    const { rows: allowed } = await metrics.query({ metrics: ["paid_sum", "sales"], policy: { channel: "web" } });
    const onWeb = (rows) => rows.filter(({ channel }) => channel === "web");
    expect(allowed).toEqual([{ paid_sum: `${sum(paid(onWeb(dated)))}`, sales: `${onWeb(sales).length}` }]);

    const moved = dated.filter((line) => line.day !== null && line.day < "2024-02");
    async function expectMovedTo(year) {
      expect(faults(await project.run())).toEqual([]);
      const elsewhere = "bought_month NOT BETWEEN '2024-02-01' AND '2024-12-31'";
      expect(
        await project.rows(`SELECT bought_day, then_tier, count(*) FROM gold.mart_line WHERE ${elsewhere} GROUP BY 1, 2;
          SELECT bought_month, paid_sum FROM gold.mart_monthly WHERE ${elsewhere}`),
      ).toEqual([`${year}-01-31|${year > 2024 ? "gold" : "tin"}|${moved.length}`, `${year}-01-01|${sum(paid(moved))}`]);
    }
    await project.rows(`UPDATE buyer SET tier = 'gold';
      UPDATE sale SET placed = '2999-01-31 23:30Z' WHERE placed < '2024-02-01Z'`);
    await expectMovedTo(2999);

    // The lines age out of bronze, so that only the mart has them, and their sales move again.
    await project.rows(`DELETE FROM line WHERE sale IN (SELECT id FROM sale WHERE placed > '2999-01-01Z');
      UPDATE sale SET placed = '2020-01-31 23:30Z' WHERE placed > '2999-01-01Z'`);
    expect(faults(await project.run()).join()).toMatch(/mart_line_dates.*incremental_by_key/);
    project.edit("marts", '"partition_by"', '"materialization": "incremental_by_key", "partition_by"');
    await expectMovedTo(2020);
  });
});
