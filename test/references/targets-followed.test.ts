import pg from "pg";
import { describe, expect, test } from "vitest";
import { cutover, follow, verify } from "../../project/library.js";
import { advisoryKey } from "../../runtime/postgres/index.js";
import { logicalPostgresUrl } from "../support/follow.js";
import { inProcess } from "./targets-project.js";

const writer = (name) => `{name: ${name}, from: [{entity: app.${name}, only: true}], sink: warehouse, to: {
  parties: {schema: crm, shared: true, key: [id], columns: {id: "id_of('party', code)", code: code,
    agent: {expr: "id_of('party', agent)", references: crm.parties, on_missing: set_null, on_delete: cascade},
    since: {expr: since, if_null: default}}},
  ${name}: {key: [code], columns: {code: code}}}}`;

describe.skipIf(!logicalPostgresUrl)("a follower", () => {
  test("keeps a shared table in another schema, which is verified flow by flow", async (context) => {
    const migration = await inProcess(context, {
      app: `CREATE TABLE buyers (n int PRIMARY KEY, code text, agent text, since date); CREATE TABLE sellers (LIKE buyers INCLUDING ALL);
        CREATE TABLE former () INHERITS (buyers); INSERT INTO former VALUES (1, 'old', NULL, NULL);
        INSERT INTO buyers VALUES (1, 'a', 'y', '2020-01-01'), (2, 'b', 'z', NULL);
        INSERT INTO sellers VALUES (1, 'y', 'a', NULL), (2, 'b', NULL, NULL)`,
      warehouse: `CREATE SCHEMA crm;
        CREATE TABLE crm.parties (id bigserial PRIMARY KEY, code text, agent bigint, since date NOT NULL DEFAULT current_date);
        CREATE TABLE buyers (code text PRIMARY KEY); CREATE TABLE heirs () INHERITS (buyers); INSERT INTO heirs VALUES ('kept')`,
      runtime: "follow: true",
      flows: [writer("buyers"), writer("sellers")],
    });
    const { app, rows, eventually } = migration;
    const plan = await migration.plan();
    const stopped = new AbortController();
    const following = follow(plan, {}, { signal: stopped.signal });
    context.onTestFinished(() => (stopped.abort(), following.catch(() => {})));
    const agents =
      "SELECT p.code, a.code FROM crm.parties AS p LEFT JOIN crm.parties AS a ON a.id = p.agent ORDER BY 1";
    await Promise.race([
      following,
      eventually(`SELECT bool_and(loaded) FROM _ferry_followed; ${agents}`, ["t", "a|y", "b|∅", "y|a"]),
    ]);

    // The heir has no key, so Postgres would refuse this if it were published.
    await app.rows(
      "UPDATE former SET code = 'older'; INSERT INTO sellers VALUES (3, 'z', 'gone', NULL); DELETE FROM sellers WHERE n = 1",
    );
    await eventually(agents, ["a|∅", "b|z", "z|∅"]);
    expect(await migration.differences()).toEqual([]);
    await rows("UPDATE crm.parties SET code = 'wrong' WHERE code = 'z'");
    expect(await migration.differences()).toEqual(["crm.parties: 0 missing, 0 extra, 1 different", "sellers: 1 wrong"]);
    expect((await cutover(plan)).exit).toBe(7);
    await rows("UPDATE crm.parties SET code = 'z' WHERE code = 'wrong'");

    const report = await cutover(plan);
    expect(report.checks.filter(({ status }) => status === "failed")).toEqual([]);
    await following;
    expect(
      await rows(`${agents}; SELECT * FROM buyers ORDER BY 1; SELECT nextval('crm.parties_id_seq') > max(id) FROM _ferry_ids;
        SELECT confdeltype, convalidated FROM pg_constraint WHERE contype = 'f';
        SELECT attname FROM pg_attribute WHERE starts_with(attname, '_ferry_origin')`),
    ).toEqual(["a|∅", "b|z", "z|∅", "a", "b", "kept", "t", "c|t"]);
    expect(await migration.differences()).toEqual([]);
  });

  test("follows a table and its heir beside a reloaded writer, and blames no row for a key that is queued", async (context) => {
    const place = (name) => `{name: ${name}, from: [{entity: app.${name}, only: true}], sink: warehouse,
      to: {${name}: {key: [name], columns: {name: name}}}}`;
    const visit = (name) => `{name: ${name}, from: app.${name}, sink: warehouse,
      to: {visits: {shared: true, columns: {who: who, town: {expr: town, references: towns, on_missing: set_null}}}}}`;
    const migration = await inProcess(context, {
      app: `CREATE TABLE towns (id int PRIMARY KEY, name text); CREATE TABLE capitals (PRIMARY KEY (id)) INHERITS (towns);
        INSERT INTO towns VALUES (1, 'Ely'); INSERT INTO capitals VALUES (1, 'Rome');
        CREATE TABLE trips (id int PRIMARY KEY, who text, town text); INSERT INTO trips VALUES (1, 'Ada', 'Ayr'), (2, 'Bo', 'Rome');
        CREATE TABLE walks (who text, town text); INSERT INTO walks VALUES ('Cy', 'Ayr')`,
      warehouse:
        "CREATE TABLE towns (name text PRIMARY KEY); CREATE TABLE capitals (PRIMARY KEY (name)) INHERITS (towns)",
      runtime: "workers: 2, follow: {reload: [app.walks]}",
      flows: [place("towns"), place("capitals"), visit("trips"), visit("walks")],
    });
    const { app, rows, eventually } = migration;
    const plan = await migration.plan();
    const stopped = new AbortController();
    const following = follow(plan, {}, { signal: stopped.signal });
    context.onTestFinished(() => (stopped.abort(), following.catch(() => {})));
    const isIdle = "SELECT bool_and(loaded) FROM _ferry_followed; SELECT count(*) FROM _ferry_dirty";
    await Promise.race([following, eventually(isIdle, ["t", "0"])]);

    // The second look at Ada's row waits for the flow's lock, and gets it ahead of the follower once her town has come.
    const holder = new pg.Client({ connectionString: migration.warehouse.url });
    await holder.on("error", () => {}).connect();
    await holder.query(`SELECT pg_advisory_lock(${advisoryKey("apply", "public", "example", "trips")})`);
    await rows("UPDATE visits SET who = 'suspect' WHERE who = 'Ada'");
    const verifying = verify(plan, { flows: ["trips"] });
    // Of those that wait, only the follower holds a shared lock. It is cut off, and asks again.
    const waiting = `SELECT pid, bool_or(mode = 'ShareLock') AS follows FROM pg_locks JOIN pg_database ON oid = database
      WHERE datname = current_database() AND locktype = 'advisory' GROUP BY pid HAVING NOT bool_and(granted)`;
    await eventually(`SELECT count(*) FROM (${waiting}) AS waiter WHERE NOT follows`, ["1"]);
    await rows(`SELECT pg_terminate_backend(pid) FROM (${waiting}) AS waiter WHERE follows`);
    await rows("UPDATE visits SET who = 'Ada' WHERE who = 'suspect'");
    await app.rows("INSERT INTO towns VALUES (2, 'Ayr')");
    await eventually("SELECT count(*) FROM ONLY towns", ["2"]);
    await holder.end();
    expect((await verifying).flows[0].live).toMatchObject({ equal: 1, changing: 1, wrong: 0 });

    const report = await cutover(plan);
    expect(report.checks.filter(({ status }) => status === "failed")).toEqual([]);
    await following;
    expect(await rows("SELECT * FROM visits ORDER BY 1; SELECT * FROM towns ORDER BY 1; TABLE capitals")).toEqual([
      "Ada|Ayr",
      "Bo|∅",
      "Cy|Ayr",
      "Ayr",
      "Ely",
      "Rome",
      "Rome",
    ]);
  });
});
