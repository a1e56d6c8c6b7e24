// What a deploy does to a source that a project from `init` is following.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { databaseOn, followedProject, logicalPostgresUrl, replicaSetUrl } from "../support/follow.js";
import { createMongoDatabase } from "../support/mongo.js";
import { createMysqlDatabase, MYSQL_SERVERS } from "../support/mysql.js";
import { createProject } from "../support/project.js";
import { skipsWithout } from "../support/servers/programs.js";

const PATIENCE = { timeout: 60_000 };
const LOADED = "SELECT bool_and(loaded) FROM _ferry_followed";

async function initFrom(context, url) {
  const warehouse = await databaseOn(context, logicalPostgresUrl);
  const project = createProject({}, { FERRY_SOURCE_URL: url, FERRY_SINK_URL: warehouse.url });
  const ferryc = async (line, expected = 0) => {
    const { exit, output } = await project.ferryc(line);
    expect(exit, `${line}\n${output}`).toBe(expected);
    return output;
  };
  const edit = (path, from, to) => project.write({ [path]: project.read(path).replace(from, to) });
  const until = (sql, rows) => expect.poll(() => warehouse.rows(sql).catch(String), PATIENCE).toEqual(rows);
  const follow = (line = "follow") => {
    const { child, finished } = project.start(line);
    const stop = () => (child.kill("SIGTERM"), finished);
    context.onTestFinished(() => (child.kill("SIGKILL"), finished));
    return stop;
  };
  await ferryc("init");
  edit("ferry/runtime.yaml", /^runtime:/m, "runtime:\n  follow: true");
  return { warehouse, project, ferryc, edit, until, follow };
}

const changesIn = (output) => output.match(/(?<=^ +|schema of )(source\.[\w.]+$|[-+] .*)/gm);

const mariadb = MYSQL_SERVERS.find(({ kind }) => /maria/i.test(kind));

describe.skipIf(!logicalPostgresUrl)("after a deploy", () => {
  test.skipIf(skipsWithout(mariadb.url))(
    "on MariaDB, each message leads to a cutover that leaves nothing out",
    async (context) => {
      const shop = await createMysqlDatabase(mariadb.url);
      context.onTestFinished(() => shop.drop());
      await shop.run(`CREATE TABLE carts (id INT PRIMARY KEY); INSERT INTO carts VALUES (1);
      CREATE TABLE users (id INT PRIMARY KEY, active TINYINT(1) DEFAULT 1, stars TINYINT(1) DEFAULT 1, seen DATE);
      INSERT INTO users VALUES (1, 1, 5, '0000-00-00'), (2, 0, 1, NULL)`);
      const { warehouse, project, ferryc, edit, until, follow } = await initFrom(context, shop.url);
      const stop = follow();
      await until(LOADED, ["t"]);
      await shop.run(`CREATE TABLE gifts (id INT PRIMARY KEY); INSERT INTO gifts VALUES (7);
      CREATE TABLE tmp_1 (n INT); CREATE VIEW one AS SELECT 1; ALTER TABLE carts ADD note VARCHAR(9) DEFAULT 'x';
      UPDATE users SET stars = 1, seen = '2031-01-02', active = IF(id = 2, 2, 1)`);
      await until("SELECT flow FROM _ferry_followed WHERE pause IS NOT NULL", ["carts"]);
      const advice = /column `note` was added.*`ferryc discover`.*`ferryc follow --fresh --flow carts`/s;
      const status = await ferryc("status");
      expect(status).toMatch(advice);
      expect(status).toContain("`source.gifts`, `source.tmp_1` are new");
      expect(status).not.toContain("--resync");
      await stop();
      expect(await ferryc("follow --resync", 4)).toMatch(advice);

      // The values of `users` would now suggest another type for each of three columns.
      const { changes } = JSON.parse((await project.ferryc("discover --format json")).stdout);
      expect(changes.map(({ entity }) => entity)).toEqual(["source.carts"]);
      project.write({
        "ferry/flows/gifts.yaml": `flows: [{name: gifts, from: source.gifts, sink: warehouse, to: {gifts: {key: [id], columns: "*"}}}]`,
      });
      follow("follow --fresh --flow carts --flow gifts");
      await until(`SELECT count(*) FROM _ferry_followed WHERE loaded AND pause IS NULL`, ["3"]);
      expect(await ferryc("cutover", 4)).toContain("`source.tmp_1` is new");
      edit("ferry/ferry.yaml", "except: []", "except: [tmp_*]");
      const stale = await ferryc("cutover", 4);
      expect(stale).toMatch(/source.carts\s+\+ COLUMN `note` DEFAULT 'x'\s+source.gifts.*\+ PRIMARY KEY/s);
      await ferryc("discover --accept-schema");
      expect(await ferryc("cutover")).toContain("Switch now");
      expect(await warehouse.rows("TABLE gifts; TABLE carts; SELECT source_id FROM _ferry_dlq")).toEqual([
        "7",
        "1|x",
        "[2]",
      ]);

      edit("ferry/sources.lock.yaml", "active: bool", "active: int8");
      expect(await ferryc("compile", 4)).toContain("write `default: 1`");
    },
  );

  for (const { kind, url } of MYSQL_SERVERS) {
    test.skipIf(skipsWithout(url))(
      `on ${kind}, changed keys, defaults and triggers stop the cutover`,
      async (context) => {
        const shop = await createMysqlDatabase(url);
        context.onTestFinished(() => shop.drop());
        await shop.run(`CREATE TABLE users (id INT AUTO_INCREMENT PRIMARY KEY, nick VARCHAR(9), UNIQUE KEY one_nick (nick),
          tier VARCHAR(9) NOT NULL DEFAULT 'a, #0', joined DATETIME NOT NULL DEFAULT '0000-00-00 00:00:00');
        CREATE TABLE homes (id INT PRIMARY KEY, owner INT, CONSTRAINT owned FOREIGN KEY (owner) REFERENCES users (id) ON DELETE CASCADE);
        CREATE TABLE visits (id INT PRIMARY KEY) PARTITION BY RANGE (id) (PARTITION early VALUES LESS THAN (9));
        INSERT INTO users VALUES (1, 'ada', 'x', '2020-01-02'); INSERT INTO homes VALUES (1, 1)`);
        const { warehouse, project, ferryc, edit, until, follow } = await initFrom(context, shop.url);
        follow();
        await until(LOADED, ["t"]);
        await shop.run(`INSERT INTO users (nick) VALUES ('bo'); ANALYZE TABLE users;
        ALTER TABLE visits ADD PARTITION (PARTITION late VALUES LESS THAN (99))`);
        await ferryc("discover --check");

        await shop.run(`ALTER TABLE homes DROP FOREIGN KEY owned;
        ALTER TABLE homes ADD FOREIGN KEY (owner) REFERENCES users (id) ON DELETE SET NULL;
        ALTER TABLE users DROP KEY one_nick, ALTER tier SET DEFAULT 'free'; INSERT INTO users (nick) VALUES ('bo');
        CREATE TRIGGER named BEFORE INSERT ON users FOR EACH ROW SET NEW.nick = 'a secret'`);
        await ferryc("discover");
        for (const output of [await ferryc("discover --check", 4), await ferryc("cutover", 4)]) {
          expect(changesIn(output)).toEqual([
            "source.homes",
            "- FOREIGN KEY (`owner`) REFERENCES `users` (`id`) ON DELETE CASCADE",
            "+ FOREIGN KEY (`owner`) REFERENCES `users` (`id`) ON DELETE SET NULL",
            "source.users",
            "- COLUMN `tier` DEFAULT 'a, #0'",
            "- UNIQUE KEY (`nick`)",
            "+ COLUMN `tier` DEFAULT 'free'",
            expect.stringMatching(/^\+ TRIGGER `named` BEFORE INSERT, digest \w{8}$/),
          ]);
        }

        edit("ferry/flows/homes.yaml", "cascade", "set_null");
        edit("ferry/flows/users.yaml", /^ +unique:.*\n/m, "");
        project.write({ "ferry/sql/after/tier.sql": "ALTER TABLE users ALTER tier SET DEFAULT 'free';" });
        await ferryc("discover --accept-schema");
        expect(await ferryc("cutover")).toContain("Switch now");
        expect(
          await warehouse.rows(`DELETE FROM users WHERE id = 1; INSERT INTO users (nick) VALUES ('bo');
          TABLE homes; SELECT * FROM users ORDER BY id`),
        ).toEqual(["1|∅", "2|bo|a, #0|∅", "3|bo|free|∅", "4|bo|free|∅"]);
      },
    );
  }

  test("on Postgres, changed keys, defaults and triggers stop the cutover", async (context) => {
    const app = await databaseOn(context, logicalPostgresUrl);
    const stamp = (body) =>
      `CREATE OR REPLACE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN ${body} RETURN NEW; END'`;
    await app.rows(`CREATE SCHEMA barn; CREATE TABLE jars (id int PRIMARY KEY) PARTITION BY RANGE (id);
      CREATE TABLE barn.hives (id serial PRIMARY KEY, jar int REFERENCES jars, "odd\nname" text DEFAULT 'a', tag varchar(9) NOT NULL,
        pin text DEFAULT 'HIDDEN', hook text DEFAULT 'https://ada:HIDDEN@hooks.example',
        CONSTRAINT known CHECK (tag IN ('x', 'y')));
      CREATE UNIQUE INDEX tagged ON barn.hives (tag); CREATE INDEX ON jars ((id + 1)); ${stamp("")};
      CREATE TRIGGER stamp BEFORE INSERT ON barn.hives FOR EACH ROW EXECUTE FUNCTION stamp()`);
    const { project, ferryc, edit, until, follow } = await initFrom(context, app.url);
    expect(project.read("ferry/sources.lock.yaml")).not.toContain("HIDDEN");
    await app.rows(`CREATE TABLE jars_1 PARTITION OF jars DEFAULT; INSERT INTO barn.hives (tag) VALUES ('x'); ANALYZE`);
    // As a dump and a restore would.
    const [check] = await app.rows("SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = 'known'");
    await app.rows(`ALTER TABLE barn.hives DROP CONSTRAINT known, ADD CONSTRAINT known ${check}`);
    await ferryc("discover --check");
    await ferryc(`init --config into --into ${app.url}`);
    follow();
    await until(LOADED, ["t"]);

    await app.rows(`DROP INDEX barn.tagged; ${stamp("NEW.tag = 1;")}; CREATE POLICY own ON jars USING (id > 0);
      ALTER TABLE barn.hives ALTER "odd\nname" DROP DEFAULT, ALTER tag DROP NOT NULL, ADD UNIQUE (jar),
        ALTER pin SET DEFAULT 'HIDDEN TOO'`);
    const refusal = await ferryc("cutover", 4);
    expect(changesIn(refusal.replace(/digest \w+/g, "…"))).toEqual([
      "source.barn.hives",
      `- COLUMN "odd\\nname" DEFAULT 'a'::text`,
      "- COLUMN pin DEFAULT ***, …",
      "- NOT NULL (id, tag)",
      "- TRIGGER stamp EXECUTE stamp(), …",
      "- UNIQUE INDEX tagged ON barn.hives USING btree (tag)",
      "+ COLUMN pin DEFAULT ***, …",
      "+ CONSTRAINT hives_jar_key UNIQUE (jar)",
      "+ NOT NULL (id)",
      "+ TRIGGER stamp EXECUTE stamp(), …",
      "source.jars",
      "+ POLICY own, …",
    ]);
    expect(await ferryc("discover --config into")).not.toContain("the schema of");

    edit("ferry/connections.yaml", "name: source", "name: app");
    edit("ferry/ferry.yaml", /from: source/g, "from: app");
    for (const flow of readdirSync(join(project.dir, "ferry/flows")))
      edit(`ferry/flows/${flow}`, "from: source.", "from: app.");
    expect(await ferryc("discover")).toContain("changed the schema of app.jars");
  });

  test("on Postgres, a table of any schema stops the cutover, even if it is made during it", async (context) => {
    const { app, warehouse, project, ferryc, follow, eventually } = await followedProject(context, {
      app: `CREATE TABLE hives (id int PRIMARY KEY); CREATE TABLE jars (id int PRIMARY KEY) PARTITION BY RANGE (id)`,
      flows: ["hives", "jars"].map(
        (name) =>
          `{name: ${name}, from: app.public.${name}, sink: warehouse, to: {${name}: {key: [id], columns: "*"}}}`,
      ),
    });
    // This script holds the switch for as long as the test says.
    project.write({
      "ferry/ferry.yaml": `${project.read("ferry/ferry.yaml")}\nrefuse_new_tables: [{from: app, schemas: "*"}]`,
      "ferry/sql/after/wait.sql": `DO $$ BEGIN
        WHILE EXISTS (SELECT FROM hold) LOOP PERFORM pg_sleep(0.02); END LOOP; END $$;`,
    });
    await warehouse.rows("CREATE TABLE hold ()");
    follow();
    await eventually(LOADED, ["t"]);
    await warehouse.rows("INSERT INTO hold DEFAULT VALUES");
    await app.rows("CREATE TABLE jars_1 PARTITION OF jars DEFAULT");
    const cutover = ferryc("cutover", 4);
    await eventually(
      "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'",
      ["1"],
    );
    await app.rows("CREATE SCHEMA barn; CREATE TABLE barn.tools AS SELECT 1 AS id");
    await warehouse.rows("DELETE FROM hold");
    expect(await cutover).toMatch(/F0417.*: `app.barn.tools` is new/);
    expect(await ferryc("verify", 7)).toContain("`app.barn.tools` is new");

    await app.rows("ALTER TABLE hives ADD queen text");
    expect(await ferryc("cutover", 6)).toMatch(/column `queen` was added.*follow --fresh --flow hives/s);
  });

  test.skipIf(!replicaSetUrl)("on MongoDB, a new collection stops the cutover", async (context) => {
    const docs = await createMongoDatabase(replicaSetUrl);
    context.onTestFinished(() => docs.drop());
    await docs.db.collection("boats").insertOne({ _id: 1 });
    const { ferryc, until, follow } = await initFrom(context, docs.url);
    follow();
    await until(LOADED, ["t"]);
    await docs.db.collection("oars").insertOne({ _id: 1 });
    expect(await ferryc("cutover", 4)).toContain("`source.oars` is new");
  });
});
