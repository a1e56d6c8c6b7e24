// The random-write test for a source that is followed through its binlog. What the sink does with keys is the same for every
// source, and `following.test.ts` has all shapes of flow, so these few are chosen for their keys.
import { setTimeout as sleep } from "node:timers/promises";
import { createConnection } from "mysql2/promise";
import { describe, expect, test } from "vitest";
import { databaseOn, logicalPostgresUrl } from "../../support/follow.js";
import { createMysqlDatabase, MYSQL_SERVERS } from "../../support/mysql.js";
import { createProject } from "../../support/project.js";
import { skipsWithout } from "../../support/servers/programs.js";
import { createDice } from "./dice.js";

const FAULTS = Number(process.env.FERRYC_CHAOS_FAULTS ?? (process.env.MODE === "chaos" ? 30 : 2));
const SEED = Number(process.env.FERRYC_CHAOS_SEED ?? 1);
const PATIENCE = { timeout: 90_000, interval: 100 };
const DEADLOCK = 1213;

const SOURCE = `
  CREATE TABLE ports (code VARCHAR(9) CHARSET latin1 PRIMARY KEY, name TEXT);
  CREATE TABLE ships (id INT AUTO_INCREMENT PRIMARY KEY, port VARCHAR(9) CHARSET latin1, built DATE);
  CREATE TABLE calls (ship BINARY(2), at TIMESTAMP(3), fee DECIMAL(6,2), crew TEXT, PRIMARY KEY (ship, at, fee));
  CREATE TABLE berths (id INT PRIMARY KEY, ship INT, FOREIGN KEY (ship) REFERENCES ships (id) ON DELETE CASCADE ON UPDATE CASCADE);
  CREATE TABLE trail (id INT AUTO_INCREMENT PRIMARY KEY)`;

const FLOWS = `flows:
  - {name: ports, from: shop.ports, sink: warehouse, to: {ports: {key: [code], columns: {code: code, name: name}}}}
  - name: ships
    from:
      - {entity: shop.ships, as: s}
      - {entity: shop.ports, as: home, join: {cardinality: one, keys: {code: s.port}}}
    sink: warehouse
    to: {ships: {key: [id], columns: {id: s.id, built: s.built, home: home.name}}}
  - {name: calls, from: shop.calls, sink: warehouse, to: {calls: {columns: {at: at, crew: {expr: crew, type: int32, exact: true}}}}}
  - {name: berths, from: shop.berths, sink: warehouse, to: {berths: {key: [id], columns: {id: id, ship: ship}}}}
  - {name: trail, from: shop.trail, sink: warehouse, to: {trail: {key: [id], columns: {id: id}}}}
`;
const CONTENTS = `${["ports", "ships", "calls", "berths", "trail"].map((name) => `SELECT t::text FROM ${name} AS t ORDER BY 1;`).join("")}
  SELECT concat_ws(' ', flow, source_id, error, record) FROM _ferry_dlq ORDER BY 1`;

const port = (dice) => dice.pick(["'a'", "'A'", "'ä'", "'€'", "'b c'", "'O''K'"]);
/** The first column of each is in its key. */
const ROWS = {
  ports: (dice) => ({ code: port(dice), name: dice.roll(99) }),
  ships: (dice) => ({
    id: dice.roll(30),
    port: port(dice),
    built: dice.pick(["'1999-01-01'", "'2020-00-15'", "NULL"]),
  }),
  berths: (dice) => ({ id: dice.roll(30), ship: `(SELECT MIN(id) FROM ships WHERE id >= ${dice.roll(30)})` }),
  calls: (dice) => ({
    ship: `X'0${dice.roll(8)}'`,
    at: `'2020-01-01 00:00:00.${dice.roll(3) - 1}'`,
    fee: dice.pick([-1.5, 0, 10]),
    crew: dice.pick([1, 2, "'many'"]),
  }),
};

function randomWrite(dice, kind = dice.roll(4)) {
  const [table, make] = dice.pick(Object.entries(ROWS));
  const [row, [chosen]] = [Object.entries(make(dice)), Object.entries(make(dice))];
  const set = (columns) => columns.map((column) => column.join(" = ")).join(", ");
  if (kind === 1) return `DELETE FROM ${table} WHERE ${set([chosen])}`;
  if (kind === 2) return `UPDATE IGNORE ${table} SET ${set([dice.pick(row)])} WHERE ${set([chosen])}`;
  return `REPLACE INTO ${table} SET ${set(row)}`;
}

describe.each(MYSQL_SERVERS)("$kind under random writes and faults", ({ url }) => {
  const options = { timeout: 240_000 + FAULTS * 15_000, skip: skipsWithout(url, logicalPostgresUrl) };
  test(`its cutover equals a fresh run (${FAULTS} faults, seed ${SEED})`, options, async (context) => {
    const dice = createDice(SEED);
    const shop = await createMysqlDatabase(url);
    context.onTestFinished(() => shop.drop());
    await shop.run([SOURCE, ...Array.from({ length: 40 }, () => randomWrite(dice, 3))].join(";"));
    const [followed, fresh] = [
      await databaseOn(context, logicalPostgresUrl),
      await databaseOn(context, logicalPostgresUrl),
    ];
    await followed.rows("CREATE TABLE trail (id serial PRIMARY KEY)");
    const project = createProject(
      {
        "ferry/connections.yaml": `connections:
          - {name: shop, type: mysql, url: "\${SHOP_URL}"}
          - {name: warehouse, type: postgres, url: "\${WAREHOUSE_URL}"}`,
        "ferry/flows/main.yaml": FLOWS,
        "ferry/runtime.yaml":
          "runtime: {follow: true, on_error: dead_letter, state: {backend: postgres, connection: warehouse}}",
      },
      { SHOP_URL: shop.url, WAREHOUSE_URL: followed.url },
    );

    let isWritten = true;
    const writers = [1, 2].map(async (nth) => {
      const [own, client] = [
        createDice(`${SEED} ${nth}`),
        await createConnection({ uri: shop.url, multipleStatements: true }),
      ];
      await client.query(`SET sql_mode = '', binlog_row_image = ${nth === 1 ? "FULL" : "NOBLOB"}`);
      for (; isWritten; await sleep(own.roll(80))) {
        const ending = `DO SLEEP(${own.oneIn(6) ? 0.2 : 0}); ${own.oneIn(12) ? "ROLLBACK" : "COMMIT"}`;
        await client
          .query(["BEGIN", randomWrite(own), ...own.some(2, () => randomWrite(own)), ending].join(";"))
          .catch((error) => expect(error.errno).toBe(DEADLOCK));
      }
      await client.end();
    });
    const stopWriters = () => ((isWritten = false), Promise.all(writers));
    let follower = project.start("follow");
    context.onTestFinished(() => (follower.child.kill("SIGKILL"), stopWriters()));
    let trail = 0;
    async function caughtUp() {
      await shop.run(`INSERT INTO trail VALUES (${(trail += 1)})`);
      const newest = () =>
        followed.rows("SELECT max(id) FROM trail, _ferry_followed HAVING bool_and(loaded)").catch(() => []);
      const ended = follower.finished.then(({ output }) => output);
      expect(
        await Promise.race([
          ended,
          expect
            .poll(newest, PATIENCE)
            .toEqual([String(trail)])
            .then(() => {}),
        ]),
      ).toBeUndefined();
    }
    const faults = [
      async () => {
        follower.child.kill("SIGKILL");
        await follower.finished;
        follower = project.start("follow");
      },
      async () => {
        const readers = await shop.run(
          "SELECT id AS id FROM information_schema.processlist WHERE db = DATABASE() AND command LIKE 'Binlog%'",
        );
        for (const { id } of readers) await shop.run(`KILL ${id}`).catch(() => {});
        await shop.run(`FLUSH BINARY LOGS; TRUNCATE ${dice.pick(["ports", "calls"])}`);
      },
      async () => {
        await shop.run("CREATE TABLE copy LIKE calls; RENAME TABLE calls TO old, copy TO calls; DROP TABLE old");
        await expect.poll(async () => (await project.ferryc("status")).output, PATIENCE).toContain("--resync");
        follower.child.kill("SIGKILL");
        await follower.finished;
        follower = project.start("follow --resync");
        await expect.poll(async () => (await project.ferryc("status")).output, PATIENCE).not.toContain("paused");
      },
      async () => {
        const { exit, output } = await project.ferryc("verify");
        expect(exit, output).toBe(0);
      },
    ];
    await caughtUp();
    for (let nth = 0; nth < FAULTS; nth += 1) {
      await sleep(dice.roll(500));
      await faults[nth % faults.length]();
      await caughtUp();
    }
    await stopWriters();
    await shop.run(
      "REPLACE INTO ships VALUES (1, 'a', '2020-00-15'); INSERT INTO trail VALUES (900); DELETE FROM trail WHERE id = 900",
    );

    const cutover = await project.ferryc("cutover");
    expect(cutover.exit, cutover.output).toBe(0);
    expect((await follower.finished).exit).toBe(0);
    project.write({ "ferry/runtime.yaml": project.read("ferry/runtime.yaml").replace("follow: true, ", "") });
    const run = await project.ferryc("run", { WAREHOUSE_URL: fresh.url });
    expect(run.exit, run.output).toBe(0);
    expect(await followed.rows(CONTENTS)).toEqual(await fresh.rows(CONTENTS));
    expect(await followed.rows("SELECT nextval('trail_id_seq')")).toEqual(["901"]);
  });
});
