import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { openMetrics } from "../../project/metrics.js";
import { AWKWARD_TEXT, cinemaProject, cinemaTables, withAwkwardText } from "../support/cinema.js";
import { createDatabase, postgresUrl } from "../support/postgres.js";
import { createProject } from "../support/project.js";
import { forCube } from "./exportable-cinema.js";
import { npmTool } from "./tools.js";

// Cube's planner in Rust, and its Jinja engine, are in a binary that its installer downloads. Its JavaScript has neither.
process.env.CUBEJS_TESSERACT_SQL_PLANNER = "false";
process.env.CUBEJS_TRANSPILATION_WORKER_THREADS = "false";
const nativeInstance = { newJinjaEngine: () => ({}) };

function withAwkwardDate({ entities, mappings }) {
  const name = `It's "{day}"\\`;
  entities.ticket.fields[name] = { type: "date" };
  mappings.tickets.fields[name] = { from: "$.shown_on" };
}

function withMedian({ metrics, marts }) {
  metrics.middle_price = { grain: "ticket", additivity: "non_additive", agg: "median", expr: "price" };
  metrics.spread = {
    additivity: "non_additive",
    requires_metrics: ["middle_price", "cheapest"],
    expr: "middle_price - cheapest",
  };
  metrics.per_spread = {
    additivity: "non_additive",
    requires_metrics: ["spread", "average_price"],
    expr: "average_price - spread * 2",
  };
  marts.tickets.measures.push("middle_price");
}

describe.skipIf(!postgresUrl)("Cube", () => {
  let [cube, compilers, database, project, metrics] = [];

  beforeAll(async () => {
    cube = npmTool("@cubejs-backend/schema-compiler", "1.7.43");
    database = await createDatabase();
    await database.client.query(cinemaTables);
    const env = { SINK_URL: database.url };
    const files = cinemaProject((models) =>
      [forCube, withAwkwardText, withAwkwardDate, withMedian].map((edit) => edit(models)),
    );
    project = createProject(files, env, { keep: true });
    expect(await project.ferryc("run")).toMatchObject({ exit: 0 });
    const exported = JSON.parse((await project.ferryc("compile --target cube --out cube --format json")).stdout);
    const dataSchemaFiles = async () =>
      exported.files.map((fileName) => ({ fileName, content: project.read(`cube/${fileName}`) }));
    compilers = await cube.compile(
      { localPath: () => project.path("cube"), dataSchemaFiles },
      { nativeInstance, standalone: true },
    );
    metrics = openMetrics(project.path("ferry"), { env });
  });
  afterAll(async () => {
    project?.remove();
    await database?.drop();
  });

  const plain = (value) => (/^-?[\d.]+$/.test(value) ? Number(value) : String(value ?? "∅").replace(" 00:00:00", ""));
  const sorted = (rows) => rows.map((row) => row.map(plain).join("|")).sort();

  async function askCube(query) {
    const [text, values] = new cube.PostgresQuery(compilers, { timezone: "UTC", ...query }).buildSqlAndParams();
    return sorted(
      (await database.client.query({ text, values, rowMode: "array", types: { getTypeParser: () => String } })).rows,
    );
  }

  const TICKETS = [
    "takings",
    "balcony_takings",
    "away_takings",
    "tickets_sold",
    "cheapest",
    "guests",
    "average_price",
    "balcony_share",
    "middle_price",
    "per_spread",
    "quoted",
    "seat",
  ];
  test.each([
    ["tickets", TICKETS, []],
    ["tickets", TICKETS, ["city_country", "business_month"]],
    ["tickets_view", TICKETS, ["counter_city", "booked_week"]],
    ["shifts", ["hours_worked", "shifts_worked"], ["venue_screens"]],
  ])("%s answers as ferryc does: %j by %j", async (name, measures, dimensions) => {
    const members = (names) => names.map((member) => `${name}.${member}`);
    const { rows } = await metrics.query({ metrics: measures, dimensions });
    expect(rows.length).toBeGreaterThan(0);
    const query = { measures: members(measures), dimensions: members(dimensions) };
    expect(await askCube(query)).toEqual(sorted(rows.map(Object.values)));
  });

  test.each(["UTC", "America/Los_Angeles", "Pacific/Pago_Pago", "Atlantic/Azores", "Asia/Tokyo", "Pacific/Kiritimati"])(
    "a date is the same day in %s",
    async (timezone) => {
      const ask = (timeDimension) =>
        askCube({ measures: ["tickets.net_sales"], timeDimensions: [timeDimension], timezone });
      const days = ["2024-01-06|9.5", "2024-01-31|14", "2024-02-02|8", "2024-02-29|3.25"];
      expect(await ask({ dimension: "tickets.business_day", granularity: "day" })).toEqual(days);
      expect(await ask({ dimension: "tickets.shown_on", dateRange: ["2024-01-31", "2024-02-02"] })).toEqual(["22"]);
      expect(await ask({ dimension: "tickets.business_month", granularity: "month" })).toEqual([
        "2024-01-01|23.5",
        "2024-02-01|11.25",
      ]);
      expect(await ask({ dimension: "tickets.it_s_day", granularity: "day" })).toEqual(days);
    },
  );

  test.each(["UTC", "America/Los_Angeles", "Pacific/Pago_Pago", "Atlantic/Azores", "Asia/Tokyo"])(
    "`equals` finds a date in %s",
    async (timezone) => {
      const ask = (member, operator, values, more = {}) =>
        askCube({
          measures: [`${member.split(".")[0]}.net_sales`],
          filters: [{ member, operator, values }],
          timezone,
          ...more,
        });
      for (const member of ["tickets.shown_on", "tickets.it_s_day", "tickets_view.business_day"]) {
        expect(await ask(member, "equals", ["2024-01-31"]), member).toEqual(["14"]);
        expect(await ask(member, "equals", ["2024-01-31", "2024-02-02"]), member).toEqual(["22"]);
        expect(await ask(member, "notEquals", ["2024-01-31"]), member).toEqual(["20.75"]);
        expect(await ask(member, "afterOrOnDate", ["2024-02-02"]), member).toEqual(["11.25"]);
        expect(await ask(member, "afterDate", ["2024-02-02"]), member).toEqual(["3.25"]);
        expect(await ask(member, "beforeOrOnDate", ["2024-02-02"]), member).toEqual(["31.5"]);
        expect(await ask(member, "beforeDate", ["2024-02-02"]), member).toEqual(["23.5"]);
      }
      const byDay = { timeDimensions: [{ dimension: "tickets.business_day", granularity: "day" }] };
      const february = ["2024-02-02|8", "2024-02-29|3.25"];
      expect(await ask("tickets.business_month", "equals", ["2024-02-01"], byDay)).toEqual(february);
      const both = ask("tickets.business_day", "equals", ["2024-01-31"], byDay);
      // Cube compares `equals` in UTC and a range in the zone, so west of UTC no instant passes both.
      const expectUnlessWest = (answer, rows) =>
        ["UTC", "Asia/Tokyo"].includes(timezone)
          ? expect(answer).resolves.toEqual(rows)
          : expect(answer).rejects.toThrow(/filter a date with a date range.*2024-01-31/);
      await expectUnlessWest(both, ["2024-01-31|14"]);
      const inRange = { timeDimensions: [{ dimension: "tickets.shown_on", dateRange: ["2024-01-31", "2024-02-29"] }] };
      await expectUnlessWest(ask("tickets.shown_on", "equals", ["2024-01-31"], inRange), ["14"]);
      await expectUnlessWest(ask("tickets.shown_on", "equals", ["2024-01-01", "2024-01-31"], inRange), ["14"]);
      await expectUnlessWest(ask("tickets.shown_on", "notEquals", ["2024-01-31"], inRange), ["11.25"]);
    },
  );

  test.each([
    ["America/Los_Angeles", "2024-03-10"],
    ["America/Los_Angeles", "2024-11-04"],
    ["America/Havana", "2024-03-10"],
    ["America/Havana", "2024-11-03"],
    ["America/Santiago", "2024-04-07"],
    ["Australia/Sydney", "2024-10-06"],
    ["Asia/Beirut", "2024-03-31"],
  ])("a date stays on its day as the clocks change in %s on %s", async (timezone, day) => {
    await database.client.query(`BEGIN; UPDATE gold.mart_tickets SET shown_on = '${day}'`);
    onTestFinished(() => database.client.query("ROLLBACK"));
    const byDay = [{ dimension: "tickets.shown_on", granularity: "day" }];
    const ask = (operator, timeDimensions = byDay) =>
      askCube({
        measures: ["tickets.net_sales"],
        timeDimensions,
        filters: [{ member: "tickets.shown_on", operator, values: [day] }],
        timezone,
      });
    expect(await ask("afterOrOnDate")).toEqual([`${day}|34.75`]);
    expect(await ask("beforeOrOnDate", [])).toEqual(["34.75"]);
    for (const operator of ["afterDate", "beforeDate"]) expect(await ask(operator)).toEqual([]);
    for (const [operator, sum] of Object.entries({ equals: "34.75", beforeOrOnDate: "34.75", afterDate: "∅" })) {
      const or = [
        { member: "tickets.shown_on", operator, values: [day] },
        { member: "tickets.seat_row", operator: "equals", values: ["roof"] },
      ];
      expect(await askCube({ measures: ["tickets.net_sales"], filters: [{ or }], timezone }), operator).toEqual([sum]);
    }
  });

  test.each(["UTC", "America/Los_Angeles", "Pacific/Pago_Pago", "Atlantic/Azores", "Asia/Tokyo", "Pacific/Kiritimati"])(
    "a date inside an `or` with another member is the same day in %s",
    async (timezone) => {
      const day = "2024-01-31";
      const operators = {
        equals: { $eq: day },
        notEquals: { $neq: day },
        afterDate: { $gt: day },
        afterOrOnDate: { $gte: day },
        beforeDate: { $lt: day },
        beforeOrOnDate: { $lte: day },
        inDateRange: { $gte: day, $lte: day },
      };
      const others = [
        ["tickets", "seat_row", "equals", "stalls", { seat: "stalls" }],
        ["tickets_view", "business_day", "equals", "2024-02-29", { business_day: "2024-02-29" }],
        ["tickets", "business_day", "afterDate", "2024-02-02", { business_day: { $gt: "2024-02-02" } }],
      ] as const;
      for (const [operator, condition] of Object.entries(operators)) {
        for (const [name, other, otherOperator, value, otherFilter] of others) {
          const or = [
            { member: `${name}.shown_on`, operator, values: operator === "inDateRange" ? [day, day] : [day] },
            { member: `${name}.${other}`, operator: otherOperator, values: [value] },
          ];
          const ask = (timeDimensions) =>
            askCube({
              measures: [`${name}.takings`],
              filters: [{ or }, { member: `${name}.price`, operator: "gt", values: ["-100"] }],
              timeDimensions,
              timezone,
            });
          async function expected(dimensions) {
            const filters = { $or: [{ shown_on: condition }, otherFilter], price: { $gt: -100 } };
            return sorted((await metrics.query({ metrics: ["takings"], dimensions, filters })).rows.map(Object.values));
          }
          const label = `${operator} or ${otherOperator} of ${other}`;
          expect(await ask([]), label).toEqual(await expected([]));
          const byDay = ask([{ dimension: `${name}.shown_on`, granularity: "day" }]);
          // West of UTC, the instant that `equals` finds is in the day before.
          const mayStop = /America|Pago|Azores/.test(timezone) && /equals/i.test(operator + otherOperator);
          const rows = await byDay.catch((error) => {
            if (!mayStop || !error.message.includes("filter a date with a date range")) throw error;
          });
          if (rows) expect(rows, label).toEqual(await expected(["shown_on"]));
        }
      }
    },
  );

  test("renamed members read their own columns", async () => {
    const dimensions = ["seat_row", "class_dimension", "seat_dimension"].map((name) => `tickets.${name}`);
    expect(await askCube({ measures: ["tickets.net_sales"], dimensions })).toEqual([
      "balcony|balcony|balcony|14",
      "stalls|stalls|stalls|14.5",
      "∅|∅|∅|6.25",
    ]);
  });

  test("text comes through as it was written", () => {
    const description = (name) => compilers.cubeEvaluator.measureByPath(`tickets.${name}`).description;
    expect(["quoted", "seat"].map(description)).toEqual([AWKWARD_TEXT, "2024-01-01"]);
  });

  test("a rollup is a pre-aggregation that Cube would use", () => {
    const timeDimensions = [{ dimension: "tickets.business_month", granularity: "quarter" }];
    const query = new cube.PostgresQuery(compilers, {
      measures: ["tickets.takings"],
      timeDimensions,
      timezone: "UTC",
      preAggregationsSchema: "cube",
    });
    expect(query.preAggregations.preAggregationsDescription()).toMatchObject([
      { preAggregationId: "tickets.monthly_seats" },
    ]);
    const filters = [{ member: "tickets.business_month", operator: "equals", values: ["2024-02-01"] }];
    const singledOut = new cube.PostgresQuery(compilers, {
      measures: ["tickets.takings"],
      filters,
      timezone: "America/Lima",
    });
    expect(singledOut.preAggregations.preAggregationsDescription()).toEqual([]);
  });
});
