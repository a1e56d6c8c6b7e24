import { execFileSync } from "node:child_process";
import { describe, expect, onTestFinished, test } from "vitest";
import { scaffold } from "../compiler/init/index.js";
import { diffSchemaData } from "../compiler/review/diff-schema-data.js";
import { surveySource } from "../project/disk/index.js";
import { dryRunPlan } from "../runtime/dry-run/index.js";
import { runPlan } from "../runtime/execute/index.js";
import { loadPlan } from "../runtime/plan/index.js";
import { connectors } from "../runtime/sources/index.js";
import { verifyPlan } from "../runtime/verify/index.js";
import { compile } from "../compiler/index.js";
import { createDatabase, postgresUrl } from "./support/postgres.js";
import { createProject } from "./support/project.js";

const SOURCE = { type: "postgres", url: "${FERRY_SOURCE_URL}" };

const GARDEN = `
  CREATE SCHEMA "Shed 2"; CREATE EXTENSION citext SCHEMA "Shed 2"; CREATE TYPE "Shed 2".wear AS ENUM ('new', 'worn');
  CREATE SEQUENCE tags INCREMENT -1; SELECT nextval('tags'); CREATE SEQUENCE lots; SELECT setval('lots', 70, false);
  CREATE TABLE beds (id serial PRIMARY KEY, next int, rows int, plants int GENERATED ALWAYS AS (rows * 9) STORED, plan oid);
  CREATE TABLE raised_beds (height int) INHERITS (beds);
  CREATE TABLE "Shed 2"."tools.old" (name "Shed 2".citext PRIMARY KEY, wear "Shed 2".wear[], note text DEFAULT E'a\\r\\n''b');
  INSERT INTO beds VALUES (40, 99, -1, DEFAULT, lo_from_bytea(7001, convert_to(repeat('leek ', 900000), 'UTF8')));
  INSERT INTO raised_beds (id, rows, plan) VALUES (41, 2, lo_from_bytea(7002, 'kale'));
  INSERT INTO "Shed 2"."tools.old" VALUES ('Hoe', '{{new},{worn}}');
  ALTER TABLE beds ADD CHECK (rows > 0) NOT VALID, ADD FOREIGN KEY (next) REFERENCES beds NOT VALID;
  CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$
-- Name: refuse; Type: ACL; Schema: -
    BEGIN RAISE 'no'; END $$;
  CREATE TRIGGER refuse BEFORE INSERT ON beds FOR EACH ROW EXECUTE FUNCTION refuse();
  CREATE MATERIALIZED VIEW sown AS SELECT * FROM ONLY beds GROUP BY id; CREATE INDEX ON sown (rows);
  CREATE MATERIALIZED VIEW acreage AS SELECT sum(plants) FROM sown;
  CREATE TABLE visits (id serial, path text DEFAULT 'a\\b');
  DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET standard_conforming_strings = off', current_database()); END $$;
  CREATE FUNCTION weed(bed int) RETURNS void SECURITY DEFINER LANGUAGE sql AS 'DELETE FROM public.beds WHERE id = bed';
  REVOKE ALL ON FUNCTION weed FROM PUBLIC;
  GRANT SELECT ON beds TO PUBLIC`;

const ORCHARD = `
  CREATE SCHEMA farm; CREATE SCHEMA tools; SET search_path = farm, tools, public;
  DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET search_path = farm, tools, public', current_database()); END $$;
  CREATE TABLE trees (id int PRIMARY KEY); INSERT INTO trees VALUES (1), (2);
  CREATE FUNCTION tools.twice(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1 * 2';
  CREATE FUNCTION pounds(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT twice($1)';
  CREATE FUNCTION is_tree(int) RETURNS bool LANGUAGE sql AS 'SELECT EXISTS (SELECT FROM trees WHERE id = $1)';
  CREATE FUNCTION public.half(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1 / 2';
  CREATE FUNCTION public.share(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT half($1)';
  CREATE DOMAIN tree AS int CHECK (is_tree(VALUE));
  CREATE DOMAIN soon AS timestamptz CHECK (VALUE >= now());
  CREATE TABLE crates (id int PRIMARY KEY, tree int CONSTRAINT grown CHECK (is_tree(tree)), beside tree, kilos int,
    share int GENERATED ALWAYS AS (share(kilos)) STORED,
    pounds int GENERATED ALWAYS AS (pounds(kilos)) STORED, picked timestamptz CONSTRAINT ripe CHECK (picked >= now()), sold soon);
  CREATE INDEX ON crates (pounds(id));
  INSERT INTO crates (id, tree, beside, kilos, picked, sold) VALUES (1, 1, 2, 5, now(), now()), (2, 2, 1, 7, NULL, NULL);
  CREATE MATERIALIZED VIEW weights AS SELECT sum(pounds(kilos)) FROM crates`;

const CONTENTS = `SELECT tableoid::regclass::text, beds::text FROM beds ORDER BY id; SELECT t::text FROM "Shed 2"."tools.old" AS t;
  SELECT last_value, is_called FROM tags; SELECT last_value, is_called FROM lots; SELECT last_value, is_called FROM beds_id_seq;
  SELECT oid, md5(lo_get(oid)) FROM pg_largeobject_metadata ORDER BY 1; TABLE acreage`;

async function database(sql = "") {
  const created = await createDatabase();
  onTestFinished(() => created.drop());
  await created.client.query(sql);
  return created;
}

async function init(url, choices) {
  const { draft, ...found } = await surveySource(url, SOURCE, ".", () => {}, choices);
  return { draft, files: scaffold(draft, { ...found, source: SOURCE, connectors: connectors() }) };
}

function schemaOf({ url }) {
  const dump = execFileSync("pg_dump", ["-sOx", "-T", "*._ferry_*", url], {
    encoding: "utf8",
    env: { ...process.env, PGOPTIONS: "-c standard_conforming_strings=on" },
  });
  return dump.replace(/^\\(un)?restrict .*$/gm, "");
}

describe.skipIf(!postgresUrl)("init from Postgres", () => {
  test("gives the sink the source's schema and all its data, again after --fresh, and a dry run gives it nothing", async () => {
    const [source, sink] = [await database(GARDEN), await database()];
    const { files } = await init(source.url);
    expect(files.get("runtime.yaml")).toContain("# follow: {reload: [source.raised_beds, source.visits]}");
    expect([...files].filter(([, text]) => /GRANT |OWNER TO/.test(text)).map(([path]) => path)).toEqual([
      "owners-and-grants.sql",
    ]);
    files.delete("flows/visits.yaml");
    const compiled = compile(files, { connectors: connectors() });
    expect(compiled.diagnostics).toEqual([]);
    const withoutObjects = files.get("ferry.yaml").replace("large_objects: true", "large_objects: false");
    const edited = compile(new Map([...files, ["ferry.yaml", withoutObjects]]), { connectors: connectors() });
    expect(diffSchemaData(compiled.plan, edited.plan)).toEqual([
      { class: "BREAKING", subject: "schema_data", detail: "no longer brings large objects" },
    ]);
    const workDir = createProject().path(".ferry");
    const loaded = loadPlan(compiled.files, workDir);
    const options = { workDir, env: { FERRY_SOURCE_URL: source.url, FERRY_SINK_URL: sink.url } };
    const runs = async (request) => {
      const { exit, checks, problems } = await runPlan(loaded, { kind: "run", ...request }, options);
      expect([exit, problems, checks.filter(({ status }) => status !== "passed")]).toEqual([0, [], []]);
      expect(await sink.rows(CONTENTS)).toEqual(await source.rows(CONTENTS));
      expect(schemaOf(sink)).toBe(schemaOf(source));
    };
    await runs();
    const open =
      "SELECT proname FROM pg_proc WHERE proname IN ('weed', 'refuse') AND has_function_privilege('public', oid, 'EXECUTE')";
    expect(await sink.rows(open)).toEqual(["refuse"]);

    await source.client.query("SELECT lo_unlink(7002), lo_put(7001, 4400000, 'L'), lo_from_bytea(7003, '')");
    await sink.client.query("SELECT nextval('lots'), nextval('tags')");
    expect(await verifyPlan(loaded, options)).toMatchObject({
      matches: false,
      checks: [{ message: expect.stringContaining("1 missing (7003), 1 extra (7002), 1 different (7001)") }],
    });
    const before = await sink.rows(CONTENTS);
    expect(await dryRunPlan(loaded, { existingRows: "fresh" }, options)).toMatchObject({ exit: 0 });
    expect(await sink.rows(CONTENTS)).toEqual(before);
    // The rows of `raised_beds` stay, and one of them refers to 7002.
    const some = {
      kind: "run",
      flows: [loaded.plan.flows.find(({ name }) => name.includes("tools")).name],
      existingRows: "fresh",
    };
    expect(await runPlan(loaded, some, options)).toMatchObject({ exit: 0 });
    expect(await sink.rows("SELECT FROM pg_largeobject_metadata WHERE oid = 7002")).toHaveLength(1);
    await sink.client.query("SELECT lo_put(7001, 0, 'edited')");
    expect(await runPlan(loaded, some, options)).toMatchObject({ exit: 0 });
    expect(await sink.rows("SELECT convert_from(lo_get(7001, 0, 6), 'UTF8')")).toEqual(["edited"]);
    await sink.client.query("INSERT INTO visits DEFAULT VALUES; SELECT nextval('beds_id_seq')");
    await runs({ existingRows: "fresh" });
    await sink.client.query("INSERT INTO visits DEFAULT VALUES");
    expect(await sink.rows("SELECT DISTINCT id FROM visits")).toHaveLength(2);
  });

  test("loads every row though checks read other tables or the clock, and functions rely on the search path", async () => {
    const [source, sink] = [await database(ORCHARD), await database()];
    const { draft, files } = await init(source.url);
    expect(draft.whole.remarks.map(({ name }) => name)).toEqual([
      "is_tree(integer)",
      "pounds(integer)",
      "ripe of farm.crates",
      "soon_check of farm.soon",
    ]);
    const workDir = createProject().path(".ferry");
    const loaded = loadPlan(compile(files, { connectors: connectors() }).files, workDir);
    const options = { workDir, env: { FERRY_SOURCE_URL: source.url, FERRY_SINK_URL: sink.url } };
    const contents = "SELECT c::text FROM farm.crates AS c ORDER BY 1; TABLE farm.weights";
    for (const existingRows of [undefined, "fresh"]) {
      const { exit, checks, problems } = await runPlan(loaded, { kind: "run", existingRows }, options);
      expect([exit, problems, checks.filter(({ status }) => status !== "passed")]).toEqual([0, [], []]);
      expect(await sink.rows(contents)).toEqual(await source.rows(contents));
    }
    expect(await verifyPlan(loaded, options)).toMatchObject({ matches: true });
    const unproved = "SELECT conname FROM pg_constraint WHERE NOT convalidated ORDER BY 1";
    expect(await sink.rows(unproved)).toEqual(["ripe", "soon_check"]);
    const constraints = "SELECT conname FROM pg_constraint WHERE connamespace = 'farm'::regnamespace ORDER BY 1";
    expect(await sink.rows(constraints)).toEqual(await source.rows(constraints));

    await source.client.query("DELETE FROM farm.trees");
    const { exit, checks } = await runPlan(loaded, { kind: "run", existingRows: "fresh" }, options);
    expect([exit, await sink.rows("SELECT count(*) FROM farm.crates")]).toEqual([7, ["2"]]);
    expect(checks.filter(({ status }) => status === "failed")).toContainEqual(
      expect.objectContaining({ message: expect.stringContaining("grown") }),
    );
  });

  test("with some schemas, brings the extensions that they need, lists the rest, and writes no password", async () => {
    const source = await database(`
      CREATE SCHEMA yard; CREATE EXTENSION citext; CREATE TABLE owners (id int PRIMARY KEY);
      CREATE TABLE yard.hens (name citext, owner int REFERENCES owners);
      CREATE FOREIGN DATA WRAPPER far; CREATE SERVER coop FOREIGN DATA WRAPPER far;
      CREATE USER MAPPING FOR PUBLIC SERVER coop OPTIONS (password 'cluck-cluck');
      CREATE SERVER barn FOREIGN DATA WRAPPER far OPTIONS (host 'barn', api_key 'cluck-1');
      CREATE FUNCTION feed() RETURNS text LANGUAGE sql AS $$ SELECT 'host=barn password=cluck-2' $$`);
    const { draft, files } = await init(`${source.url}?pgbouncer=true&connection_limit=1`, { schemas: ["yard"] });
    expect(files.get("sql/before/01-schema.sql")).toMatch(/CREATE EXTENSION IF NOT EXISTS citext[^]*TABLE yard.hens/);
    expect(draft.leftBehind.map(({ kind, name }) => `${kind} ${name}`)).toEqual(
      expect.arrayContaining(["schema public", "table public.owners", "server coop", "user mapping public on coop"]),
    );
    expect(draft.leftBehind.map(({ kind }) => kind)).not.toContain("trigger");
    const whole = await init(source.url);
    expect([...whole.files.values()].join()).not.toContain("cluck");
    const lines = whole.files.get("sql/before/01-schema.sql").split("\n");
    expect(whole.draft.whole.remarks.map(({ reason }) => lines[/:(\d+)\)$/.exec(reason)[1] - 1])).toEqual([
      expect.stringContaining("CREATE FUNCTION public.feed"),
      expect.stringContaining("CREATE SERVER barn"),
    ]);
    await expect(init(source.url, { schemas: ["yrad"] })).rejects.toThrow("no schema `yrad`");
  });

  test("without pg_dump, writes flows only if they lose nothing", async () => {
    const source = await database("CREATE TABLE seeds (id serial PRIMARY KEY, name text UNIQUE)");
    const { PATH } = process.env;
    onTestFinished(() => void (process.env.PATH = PATH));
    process.env.PATH = "";
    expect((await init(source.url)).draft).toMatchObject({ flows: [{ entity: "seeds" }], leftBehind: [] });
    await source.client.query('CREATE COLLATION plain FROM pg_catalog."C"');
    await expect(init(source.url)).rejects.toMatchObject({
      message: expect.stringContaining("collation public.plain"),
      help: expect.stringMatching(/install pg_dump \d+.*--rows-only/),
    });
  });
});
