import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { postgresUrl } from "../support/postgres.js";
import { startPostgres18 } from "../support/servers/postgres.js";
import { findFolder, postgres18Folder, skipsWithout } from "../support/servers/programs.js";
import { serverFolder } from "../support/servers/server-process.js";
import { copyFlow, twoDatabases } from "../support/two-databases.js";

const WHOLE_UNITS = `LC_CTYPE
copy "POSIX"
END LC_CTYPE
LC_MONETARY
int_curr_symbol "ISK "
currency_symbol "kr"
mon_decimal_point ","
mon_thousands_sep "."
mon_grouping 3
positive_sign ""
negative_sign "-"
int_frac_digits 0
frac_digits 0
p_cs_precedes 1
p_sep_by_space 0
n_cs_precedes 1
n_sep_by_space 0
p_sign_posn 1
n_sign_posn 1
END LC_MONETARY
`;

const LETTERS = "SELECT flow, source_id FROM _ferry_dlq ORDER BY 1, 2";
const LONGEST = "178956970 years 7 mons 2147483647 days 2562047788:00:54.775807";

describe.skipIf(skipsWithout(postgresUrl, postgres18Folder(), findFolder(["localedef"])))("between two servers", () => {
  let newer;
  let locales;
  beforeAll(async () => {
    locales = serverFolder({ definition: WHOLE_UNITS });
    spawnSync("localedef", ["-c", "-i", "./definition", "./crowns"], { cwd: locales });
    newer = await startPostgres18({ env: { LOCPATH: locales } });
  });
  afterAll(async () => {
    await newer?.stop();
    rmSync(locales, { recursive: true });
  });

  /** The usual server may itself be a new one. */
  const hasInfinity = async (database) => (await database.rows("SHOW server_version_num"))[0] >= "170000";

  test("money is refused until the sink counts in the same currency", async (context) => {
    const { app, warehouse, ferryc } = await twoDatabases(context, {
      app: { server: newer.url, sql: "CREATE TABLE fees (id int PRIMARY KEY, due money[])" },
      warehouse: { server: newer.url },
      flows: [copyFlow("fees")],
    });
    await app.rows(`ALTER DATABASE ${app.name} SET lc_monetary = crowns`);
    await app.rows("INSERT INTO fees VALUES (1, ARRAY[2400::money])");
    expect(await ferryc("run", 4)).toContain("SET lc_monetary = 'crowns'");
    expect(await warehouse.rows("SELECT to_regclass('fees')")).toEqual(["∅"]);
    await warehouse.rows(`ALTER DATABASE ${warehouse.name} SET lc_monetary = crowns`);
    await ferryc("run");
    expect(await warehouse.rows("SELECT due[1]::numeric FROM fees")).toEqual(["2400"]);
  });

  test("a value that an older sink lacks rejects its record, piped or staged, and the others are kept", async (context) => {
    const { app, warehouse, ferryc } = await twoDatabases(context, {
      app: {
        server: newer.url,
        sql: `CREATE TABLE leases (id int PRIMARY KEY, term interval, terms interval[], cap numeric, kind regtype[]);
          INSERT INTO leases VALUES (1, '3 days', '{1 day,NULL}', 'infinity', '{leases}'),
            (2, 'infinity', NULL, 1, NULL), (3, NULL, '{{1 day},{-infinity}}', 1, NULL), (4, NULL, NULL, NULL, NULL);
          CREATE TABLE rules (id int PRIMARY KEY, path jsonpath);
          INSERT INTO rules VALUES (1, '$.a'), (2, '$.a.bigint()'), (3, NULL)`,
      },
      flows: [copyFlow("leases"), copyFlow("leases", "staged").replace("to:", "where: id > 0, to:"), copyFlow("rules")],
    });
    if (await hasInfinity(warehouse)) return expect(await ferryc("run")).not.toContain("interval");
    await ferryc("run");
    const kept = ['1|3 days|{"1 day",NULL}|Infinity|{leases}', "4|∅|∅|∅|∅"];
    expect(await warehouse.rows("TABLE leases ORDER BY id; TABLE staged ORDER BY id")).toEqual([...kept, ...kept]);
    expect(await warehouse.rows(LETTERS)).toEqual([
      "leases|[2]",
      "leases|[3]",
      "rules|[2]",
      "staged|[2]",
      "staged|[3]",
    ]);
    const term = "SELECT record ->> 'term' FROM _ferry_dlq WHERE flow = 'leases' AND source_id = '[2]'";
    expect(await warehouse.rows(term)).toEqual(["infinity"]);

    await app.rows("UPDATE leases SET term = '99 years' WHERE id = 2");
    await ferryc("replay");
    expect(await warehouse.rows("SELECT term FROM leases WHERE id IN (2, 3)")).toEqual(["99 years"]);
    expect(await warehouse.rows(LETTERS)).toEqual(["leases|[3]", "rules|[2]", "staged|[3]"]);
  });

  test("an older source's longest interval does not become infinity", async (context) => {
    const { app, warehouse, ferryc } = await twoDatabases(context, {
      app: "CREATE TABLE leases (id int PRIMARY KEY, term interval); INSERT INTO leases VALUES (1, '1 day')",
      warehouse: { server: newer.url },
      flows: [copyFlow("leases")],
    });
    if (!(await hasInfinity(app))) await app.rows(`INSERT INTO leases VALUES (2, '${LONGEST}')`);
    await ferryc("run");
    expect(await warehouse.rows("TABLE leases")).toEqual(["1|1 day"]);
  });

  test("constraints that the source's rows need not obey are not copied", async (context) => {
    const { app, warehouse, project, ferryc } = await twoDatabases(context, {
      app: {
        server: newer.url,
        sql: `CREATE TABLE owners (id int PRIMARY KEY);
          CREATE TABLE pets (id int PRIMARY KEY, name text, owner int REFERENCES owners NOT ENFORCED);
          INSERT INTO pets VALUES (1, NULL, 7);
          ALTER TABLE pets ADD CONSTRAINT named NOT NULL name NOT VALID`,
      },
      flows: [],
    });
    rmSync(project.path("ferry"), { recursive: true });
    const env = { FERRY_SOURCE_URL: app.url, FERRY_SINK_URL: warehouse.url };
    await ferryc(["init", "--from", app.url, "--rows-only"], 0, env);
    await ferryc("run", 0, env);
    expect(await warehouse.rows("TABLE pets")).toEqual(["1|∅|7"]);
  });
});
