import { describe, test } from "vitest";
import { distantRelay } from "../support/distant-relay.js";
import { postgresUrl } from "../support/postgres.js";
import { copyFlow, twoDatabases } from "../support/two-databases.js";

const names = (count) => Array.from({ length: count }, (_, n) => `list_${n}`);
const list = (name) => `CREATE TABLE ${name} (id serial PRIMARY KEY, label text);
  INSERT INTO ${name} (label) SELECT 'entry ' || n FROM generate_series(1, 5) AS n;`;

describe.skipIf(!postgresUrl).concurrent("far from the databases", () => {
  test("more tables take hardly more round trips", async (context) => {
    const count = async (tables) => {
      const { app, warehouse, ferryc } = await twoDatabases(context, {
        app: tables.map(list).join(""),
        flows: tables.map((name) => copyFlow(name)),
        runtime: "max_errors: 0",
      });
      const trips = {};
      for (const command of ["discover", "run", "verify"]) {
        const { seen, to } = await distantRelay(context, postgresUrl);
        await ferryc(command, 0, { APP_URL: to(app.url), WAREHOUSE_URL: to(warehouse.url) });
        trips[command] = seen.roundTrips;
      }
      return trips;
    };
    const [few, many] = await Promise.all([count(names(3)), count(names(23))]);
    const perTable = (command) => (many[command] - few[command]) / 20;
    // By itself, a table takes several to be discovered, and dozens to be loaded or verified.
    context.expect(perTable("discover")).toBeLessThan(1);
    context.expect(perTable("run")).toBeLessThan(5);
    context.expect(perTable("verify")).toBeLessThan(5);
  });

  test("a failure among many tables is its own, and a role's few connections are enough", async (context) => {
    const { expect } = context;
    const tables = names(6);
    const unique = (name) =>
      `{name: ${name}, from: app.${name}, sink: warehouse, to: {${name}: {key: [id], unique: [[label]], columns: "*"}}}`;
    const { app, warehouse, ferryc } = await twoDatabases(context, {
      app: `${tables.map(list).join("")} UPDATE list_2 SET label = 'same';`,
      flows: tables.map(unique),
      runtime: "max_errors: 0",
    });
    await ferryc("discover");
    const role = `${warehouse.name}_loader`;
    await app.rows(`CREATE ROLE ${role} LOGIN CONNECTION LIMIT 4; ALTER DATABASE ${warehouse.name} OWNER TO ${role}`);
    const { to } = await distantRelay(context, postgresUrl);
    const env = { APP_URL: to(app.url), WAREHOUSE_URL: to(warehouse.url, { username: role }) };
    try {
      await app.rows("ALTER TABLE list_4 RENAME TO elsewhere");
      expect(await ferryc("run", 4, env)).toContain("`app` has no table or view `list_4`");
      await app.rows("ALTER TABLE elsewhere RENAME TO list_4");
      const output = await ferryc("run", 7, env);
      expect(output).toMatch(/list_2 \(label\).*values repeat/);
      expect(output).not.toContain("too many connections");
      const indexes =
        "SELECT count(*) FROM pg_indexes WHERE tablename ~ '^list_' GROUP BY tablename ORDER BY tablename";
      expect(await warehouse.rows(indexes)).toEqual(["2", "2", "1", "2", "2", "2"]);
    } finally {
      await warehouse.rows(`REASSIGN OWNED BY ${role} TO CURRENT_USER; DROP OWNED BY ${role}; DROP ROLE ${role}`);
    }
  });
});
