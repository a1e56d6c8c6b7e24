import { describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { cinemaProject, cinemaTables } from "../support/cinema.js";
import { createDatabase, postgresUrl } from "../support/postgres.js";
import { createProject } from "../support/project.js";
import { skipsWithout } from "../support/servers/programs.js";
import { forCube, forMetricFlow, REFUSED_BY_METRICFLOW } from "../targets/exportable-cinema.js";

const offline = (edit?) => createProject(cinemaProject(edit), { SINK_URL: "postgres://unused" });
const waysOut = ({ stderr }: { stderr: string }) =>
  [...stderr.matchAll(/`--without-metric (\w+)`/g)].map(([, name]) => name).sort();
const without = (names) => names.map((name) => ` --without-metric ${name}`).join("");

describe("a metric that a target would answer otherwise", () => {
  test("is refused by Cube, and the rest is exported without it", async () => {
    const project = offline();
    const refusal = await project.ferryc("compile --target cube --out out");
    expect(refusal.exit).toBe(4);
    expect(refusal.stderr).toMatch(/error\[UnsupportedByTarget\].*`closing_bags` takes the last of its days/);
    expect(project.exists("out")).toBe(false);

    const result = await project.ferryc(
      `compile --target cube --out out${without([...waysOut(refusal), "tickets_sold"])}`,
    );
    expect(result).toMatchObject({ exit: 0, stderr: expect.stringContaining("`average_price` is left out") });
    const cube = (name) => parse(project.read(`out/model/cubes/${name}.yml`)).cubes[0];
    expect(cube("stock").measures).toBeUndefined();
    expect(
      cube("tickets")
        .measures.map(({ name }) => name)
        .sort(),
    ).toEqual(["away_takings", "balcony_share", "balcony_takings", "cheapest", "guests", "takings"]);
    expect(cube("tickets").pre_aggregations).toMatchObject([{ measures: ["CUBE.takings"] }]);
  });

  test("is refused by MetricFlow, and the rest is exported without it", async () => {
    const project = offline();
    const refusal = await project.ferryc("compile --target metricflow --out out");
    expect(refusal.exit).toBe(4);
    expect(waysOut(refusal)).toEqual(REFUSED_BY_METRICFLOW);
    expect(refusal.stderr).toMatch(/UnsupportedByTarget.*`tickets_1m` shows the running total of a period's first day/);
    expect(refusal.stderr).toMatch(/UnsupportedByTarget.*`last_mtd` reads `takings_mtd` at an earlier time/);

    expect((await project.ferryc(`compile --target metricflow --out out${without(REFUSED_BY_METRICFLOW)}`)).exit).toBe(
      0,
    );
    const text = project.read("out/semantic_manifest.json");
    for (const name of REFUSED_BY_METRICFLOW) expect(text).not.toContain(name);
    const { metrics, semantic_models } = JSON.parse(text);
    expect(metrics.map(({ name }) => name)).toEqual(
      expect.arrayContaining([
        "takings_7d",
        "monthly_growth",
        "typical_bags",
        "guests_2w",
        "guests_last_week",
        "closing_bags",
      ]),
    );
    // Under any other name for its date, MetricFlow would give the balance of one day alone.
    const { dimensions, entities } = semantic_models.find(({ name }) => name === "stock");
    expect(
      [...dimensions, ...entities].map(({ name }) => name).filter((name) => /business|counted/.test(name)),
    ).toEqual(["business_day"]);
  });

  test("is left out only by its own name, and only from a target that has metrics", async () => {
    const project = offline(forCube);
    expect(await project.ferryc("compile --target cube --out out --without-metric taking")).toMatchObject({
      exit: 4,
      stderr: expect.stringContaining("did you mean `takings`?"),
    });
    expect((await project.ferryc("compile --target dbt --out out --without-metric takings")).exit).toBe(2);
  });
});

describe.skipIf(skipsWithout(postgresUrl))("the SQL of a semantic layer", () => {
  async function exported(target, edit) {
    const database = await createDatabase();
    onTestFinished(() => database.drop());
    await database.rows(cinemaTables);
    const project = createProject(cinemaProject(edit), { SINK_URL: database.url });
    for (const command of ["run", `compile --target ${target} --out out`]) {
      expect(await project.ferryc(command)).toMatchObject({ exit: 0 });
    }
    return { database, project };
  }

  test("keeps a date on its day in every zone of Cube's, where `equals` finds it", async () => {
    const { database, project } = await exported("cube", forCube);
    const cube = parse(project.read("out/model/cubes/tickets.yml")).cubes[0];
    /** Does what Cube does with a time dimension, `convertTz`, `FILTER_PARAMS` and `FILTER_GROUP`. */
    function ask(
      zone,
      filters: readonly (readonly [operator: string, value: string])[],
      groups = false,
      isInOr = false,
    ) {
      const converted = (time) => `(${time}::timestamptz AT TIME ZONE '${zone}')`;
      const conditionsOn = (time) => filters.map(([operator, value]) => `${time} ${operator} '${value}'`);
      const terms = (lambda, body) =>
        lambda ? filters.map(([, value]) => body.replaceAll("{value}", `'${value}'`)) : conditionsOn(body);
      function shown(isShown, lambda, body) {
        const all = [...(groups ? ["1 = 1"] : []), ...terms(lambda, body.replaceAll("\\u0027", "'"))];
        return isShown ? `(${all.join(" AND ")})` : "(1 = 1)";
      }
      const rendered = (text) =>
        text
          .replaceAll("{CUBE}", "tickets")
          .replace(
            /\{FILTER_GROUP\(.*?business_day\.filter\((lambda value: )?f'(.*?)'\).*?'\)\)\}/g,
            (_, lambda, body) => shown(true, lambda, body),
          )
          .replace(/\{SQL_UTILS\.convertTz\(f'(.*?)'\)\}/g, (_, time) => converted(time))
          .replace(/\{FILTER_PARAMS\.tickets\.(\w+)\.filter\((lambda value: )?f'(.*?)'\)\}/g, (_, name, lambda, body) =>
            shown(name === "business_day" && !isInOr, lambda, body),
          );
      const day = rendered(cube.dimensions.find(({ name }) => name === "business_day").sql);
      return database.rows(`SELECT ${groups ? `${converted(day)}::date` : "id"} FROM (${rendered(cube.sql)}) AS tickets
        WHERE ${filters.length > 0 ? conditionsOn(day).join(" AND ") : "id = 2"}`);
    }
    const equals = ["=", "2024-01-31"] as const;
    const starts = {
      UTC: "2024-01-31T00:00:00.000Z",
      "America/Los_Angeles": "2024-01-31T08:00:00.000Z",
      "Etc/GMT+12": "2024-01-31T12:00:00.000Z",
      "Asia/Tokyo": "2024-01-30T15:00:00.000Z",
      "Pacific/Kiritimati": "2024-01-30T10:00:00.000Z",
    };
    for (const [zone, start] of Object.entries(starts)) {
      expect(await ask(zone, [], true), zone).toEqual(["2024-01-31"]);
      for (const isInOr of [false, true]) {
        expect(await ask(zone, [equals], false, isInOr), zone).toEqual(["2"]);
        expect(await ask(zone, [[">", start]], false, isInOr), zone).not.toContain("2");
        expect(await ask(zone, [["<=", start]], false, isInOr), zone).toContain("2");
      }
    }
    await expect(ask("America/Lima", [equals], true)).rejects.toThrow(/with a date range/);
    await expect(ask("America/Lima", [equals, [">=", "2024-01-31T05:00:00.000Z"]])).rejects.toThrow(
      /with a date range/,
    );
  });

  test("gives MetricFlow the columns that marts share, counts of 0, and no day outside the calendar", async () => {
    const { database, project } = await exported("metricflow", (models) => {
      forMetricFlow(models);
      const filter = [{ dimension: "seat", op: "eq", values: ["balcony"] }];
      models.metrics.upstairs = { grain: "ticket", additivity: "additive", agg: "count", filter };
      models.marts.tickets.measures.push("upstairs");
    });
    const { semantic_models, metrics } = JSON.parse(project.read("out/semantic_manifest.json"));
    const named = (list, name) => list.find((each) => each.name === name);
    const [tickets, shifts] = ["tickets", "shifts"].map((name) => named(semantic_models, name));
    const byCity = (model, measure) =>
      `SELECT ${named(model.entities, "shared_venue_city").expr} AS city, count(${named(model.measures, measure).expr})
       FROM ${model.node_relation.relation_name} GROUP BY 1 ORDER BY 1`;
    expect(await database.rows(byCity(tickets, "upstairs"))).toEqual(["Ghent|0", "Lyon|1", "∅|0"]);
    expect(await database.rows(byCity(shifts, "shifts_worked"))).toEqual(["Lyon|3", "∅|1"]);
    expect(named(metrics, "upstairs").filter).toBeUndefined();
    // Each mart has an `id`, but of another entity.
    expect(named(tickets.entities, "shared_id")).toBeUndefined();

    // Left to itself, MetricFlow would show the last total that there was. The newest ticket is of 28 February.
    const { expr, metrics: parts } = named(metrics, "takings_7d").type_params;
    const [{ where_sql_template: hasLeft }] = named(metrics, named(parts, "takings_7d_newest_left").name).filter
      .where_filters;
    const totalOn = (today) =>
      database.rows(`SELECT ${expr} FROM (
        SELECT 6.25 AS last_total, max(booked_day) AS newest_kept, max(booked_day) FILTER (WHERE ${hasLeft
          .replace(/\{\{ Dimension\('ticket__(\w+)'\) \}\}/, (_, name) => named(tickets.dimensions, name).expr)
          .replace(/\{\{ TimeDimension.*?\}\}/, `date '${today}'`)}) AS newest_left
        FROM gold.mart_tickets) AS parts`);
    expect([await totalOn("2024-03-05"), await totalOn("2024-03-06")]).toEqual([["6.25"], ["∅"]]);

    const day = named(tickets.dimensions, "booked_day").expr;
    const dayOf = (value) => database.rows(`SELECT ${day} FROM (VALUES (${value}::date)) AS mart (booked_day)`);
    expect([await dayOf("'2024-12-31'"), await dayOf("NULL")]).toEqual([["2024-12-31"], ["∅"]]);
    await expect(dayOf("'2031-01-01'")).rejects.toThrow(/widen the years of date_dimension.*2031-01-01/);
  });
});
