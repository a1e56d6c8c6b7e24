import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { SCHEMA, setSinkOptions } from "../sink/copy-flow.js";
import { followedProject, logicalPostgresUrl as server, query } from "../support/follow.js";
import { copyFlow } from "../support/two-databases.js";

/** All that following suspends or adds, and must leave as it was. */
const EVERYTHING = `${SCHEMA};
  SELECT tgrelid::regclass, tgname, tgenabled FROM pg_trigger WHERE NOT tgisinternal ORDER BY 1, 2;
  SELECT rulename, ev_enabled FROM pg_rewrite WHERE ev_class >= 16384 ORDER BY 1;
  SELECT conname, convalidated FROM pg_constraint WHERE contype = 'f' ORDER BY 1, 2;
  SELECT table_name, column_name FROM information_schema.columns
  WHERE table_schema = 'public' AND table_name !~ '^_ferry' ORDER BY 1, 2`;

const WORK_TABLES = "SELECT relname FROM pg_class WHERE relname ~ '^_ferry_(early|held|joined|letters|links|totals)_'";

/** The sink's `warehouse` SQL is run by the role that ferryc connects as, which is no superuser. `byOthers` is not. */
async function followed(context, { app, warehouse, byOthers = "", flows }) {
  const role = `ferryc_test_${randomBytes(6).toString("hex")}`;
  await query(`${server}/postgres`, `CREATE ROLE ${role} LOGIN`);
  context.onTestFinished(() => query(`${server}/postgres`, `DROP ROLE ${role}`));
  const sql = `CREATE EXTENSION citext; GRANT CREATE ON SCHEMA public TO ${role}; CREATE SCHEMA auth AUTHORIZATION ${role};
    SET ROLE ${role}; ${warehouse}; RESET ROLE; ${byOthers}`;
  const both = await followedProject(context, { app, warehouse: sql, flows });
  const env = { WAREHOUSE_URL: Object.assign(new URL(both.warehouse.url), { username: role }).href };
  return {
    ...both,
    ferryc: (args, exit = 0) => both.ferryc(args, exit, env),
    asOwner: (text) => both.warehouse.rows(`SET ROLE ${role}; ${text}`),
    follow: (args = "follow") => both.follow(args, env),
  };
}

const SHOP = {
  app: `CREATE TABLE users (id serial PRIMARY KEY, email text, plan text, handle text);
    CREATE TABLE posts (id integer PRIMARY KEY, author integer, title text);
    INSERT INTO users (email, plan, handle) VALUES ('ann@x', 'free', 'ann'), ('bob@x', 'paid', 'bob');
    INSERT INTO posts VALUES (1, 1, 'one'), (2, 2, 'two')`,
  warehouse: `CREATE TYPE plan AS ENUM ('free', 'paid');
    CREATE TABLE users (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, email text NOT NULL UNIQUE, plan plan, handle text);
    CREATE TABLE posts (id integer PRIMARY KEY, author integer REFERENCES users ON DELETE CASCADE, title text, serial serial)
      PARTITION BY RANGE (id);
    CREATE TABLE early_posts PARTITION OF posts FOR VALUES FROM (0) TO (2);
    CREATE TABLE later_posts PARTITION OF posts DEFAULT;
    CREATE TABLE auth.sessions (owner integer REFERENCES users ON DELETE CASCADE);
    CREATE TABLE audit (what text);
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit VALUES (TG_OP); RETURN NULL; END';
    CREATE TRIGGER noted AFTER INSERT OR DELETE ON posts FOR EACH ROW EXECUTE FUNCTION note();
    CREATE TRIGGER noted AFTER DELETE OR TRUNCATE ON users EXECUTE FUNCTION note();
    CREATE RULE kept AS ON DELETE TO users DO INSTEAD NOTHING`,
  flows: [
    copyFlow("users"),
    // Its key is no plain copy, so it is given an origin.
    '{name: posts, from: app.posts, sink: warehouse, to: {posts: {key: [id], columns: {id: "id + 0", author: author, title: title}}}}',
  ],
};
const SHOP_ROWS = "SELECT id, email, plan FROM users ORDER BY 1; SELECT id, author, title FROM posts ORDER BY 1";
const LOADED = ["1|ann@x|free", "2|bob@x|paid", "1|1|one", "2|2|two"];

describe.skipIf(!server)("before any write, `follow` refuses", () => {
  test("every table that changes could not be applied to, each with its remedy", async (context) => {
    const table = (name, key = "text") => `CREATE TABLE ${name} (id ${key} PRIMARY KEY, n integer)`;
    const unfit = {
      filled: [`${table("filled")}; INSERT INTO filled VALUES ('a')`, "`ferryc follow --fresh` empties"],
      theirs: ["", 'ALTER TABLE "theirs" OWNER TO'],
      folding: [table("folding", "citext"), "`folding.id`, but it is citext, which compares more loosely"],
      padding: [table("padding", "char(9)"), "`padding.id`, but it is character(9), which compares more loosely"],
      unlike: [table("unlike"), "text, which cannot be compared with the source's key, integer"],
      needed: [
        `${table("needed")}; CREATE TABLE auth.needy (id text REFERENCES needed); INSERT INTO auth.needy VALUES (NULL)`,
        "since `auth.needy` holds rows",
      ],
      watched: [table("watched"), 'ALTER TABLE "watcher" DROP CONSTRAINT "watcher_id_fkey"'],
      elder: [`${table("elder")}; CREATE TABLE heir () INHERITS (elder)`, "ALTER TABLE heir NO INHERIT elder"],
      published: ["CREATE TABLE published (id text, n integer)", "ALTER TABLE published REPLICA IDENTITY FULL"],
    };
    const names = Object.keys(unfit);
    const { ferryc, app, warehouse } = await followed(context, {
      app: names.map((name) => table(name, name === "unlike" ? "integer" : "text")).join(";"),
      warehouse: Object.values(unfit)
        .map(([create]) => create)
        .join(";"),
      byOthers: `${table("theirs")}; GRANT ALL ON theirs TO PUBLIC; CREATE TABLE watcher (id text REFERENCES watched);
        CREATE PUBLICATION onward FOR TABLE published`,
      flows: names.map((name) => copyFlow(name)),
    });
    const before = await warehouse.rows(EVERYTHING);
    const output = await ferryc("follow", 4);
    for (const [, said] of Object.values(unfit)) expect(output).toContain(said);
    expect(output).not.toMatch(/ferryc (run|resume)/);
    expect(await warehouse.rows(EVERYTHING)).toEqual(before);
    expect(await app.rows("SELECT 1 FROM pg_replication_slots WHERE database = current_database()")).toEqual([]);
  });

  test("`foreign_keys: enforce`, and PGlite", async (context) => {
    const { ferryc, project } = await followed(context, { app: SHOP.app, warehouse: "", flows: [copyFlow("posts")] });
    setSinkOptions(project, "foreign_keys: enforce");
    expect(await ferryc("follow", 4)).toContain("set `foreign_keys: defer`");
    project.write({
      "ferry/connections.yaml": `connections: [{name: app, type: postgres, url: "\${APP_URL}"}, {name: warehouse, type: pglite, path: data}]`,
      "ferry/runtime.yaml": "runtime: {follow: true}",
    });
    expect(await ferryc("follow", 4)).toContain("PGlite");
    expect(existsSync(project.path("ferry/data"))).toBe(false);
  });
});

describe.skipIf(!server)("tables that an ORM made", () => {
  test("take changes without setting anything off, and are as they were after cutover", async (context) => {
    const { app, warehouse, ferryc, follow, eventually } = await followed(context, SHOP);
    const before = await warehouse.rows(EVERYTHING);
    const follower = follow();
    await eventually(SHOP_ROWS, LOADED);
    await app.rows(`UPDATE users SET email = CASE id WHEN 1 THEN 'bob@x' ELSE 'ann@x' END, plan = 'paid';
      INSERT INTO users (email, plan) VALUES ('cy@x', 'gold'); SELECT nextval('users_id_seq');
      UPDATE posts SET id = 3 WHERE id = 1`);
    await eventually(SHOP_ROWS, ["1|bob@x|paid", "2|ann@x|paid", "2|2|two", "3|1|one"]);
    await ferryc("cutover");
    const { exit, output } = await follower.ended();
    expect(exit).toBe(0);
    expect(output).toMatch(/suspended until cutover: .*rule `kept` on `users`.* the empty table `auth.sessions`/);
    expect(await warehouse.rows(EVERYTHING)).toEqual(before);
    expect(await warehouse.rows(`TABLE audit; TABLE _ferry_restore; ${WORK_TABLES}`)).toEqual([]);
    expect(await warehouse.rows("SELECT source_id FROM _ferry_dlq")).toEqual(["[3]"]);
    expect(
      await warehouse.rows(`INSERT INTO users (email) VALUES ('new@x') RETURNING id;
        INSERT INTO posts (id) VALUES (9) RETURNING serial > ALL (SELECT serial FROM posts)`),
    ).toEqual(["5", "t"]);
    expect(await ferryc("follow --fresh", 4)).toMatch(/F0614.*cutover[^]*3 rows of `users`/);
  });

  test("are left as they were by a cutover that fails, until the source is mended", async (context) => {
    const users = copyFlow("users").replace("key: [id]", "key: [id], unique: [[handle]], indexes: [[plan]]");
    const shop = await followed(context, { ...SHOP, flows: [users, SHOP.flows[1]] });
    const { app, warehouse, ferryc, follow, eventually } = shop;
    const follower = follow();
    await eventually(SHOP_ROWS, LOADED);
    await app.rows("UPDATE users SET handle = 'same'; UPDATE posts SET author = 7 WHERE id = 2");
    await eventually("SELECT handle FROM users; SELECT max(author) FROM posts", ["same", "same", "7"]);
    await shop.asOwner("CREATE VIEW all_posts AS SELECT * FROM posts");
    const state = `${EVERYTHING}; SELECT kind, name FROM _ferry_restore ORDER BY 1, 2; TABLE users_id_seq`;
    const before = await warehouse.rows(state);
    const output = await ferryc("cutover", 7);
    for (const said of ["values repeat", "; mend the source, and cut over again", "author = 7", "view all_posts"])
      expect(output).toContain(said);
    expect(await warehouse.rows(state)).toEqual(before);

    await warehouse.rows("DROP VIEW all_posts");
    await app.rows("UPDATE users SET handle = email; UPDATE posts SET author = 2");
    await ferryc("verify");
    await ferryc("cutover --quick");
    expect((await follower.ended()).exit).toBe(0);
    expect(
      await warehouse.rows(`SELECT bool_and(convalidated), count(DISTINCT conname) FROM pg_constraint WHERE contype = 'f';
        SELECT count(*) FROM pg_indexes WHERE tablename = 'users'; SELECT bool_and(finished) FROM _ferry_loaded; TABLE _ferry_restore`),
    ).toEqual(["t|2", "4", "t"]);
  });

  test("pause their flow if they gain a cascade or a trigger, and are given back by --abandon", async (context) => {
    const { app, warehouse, ferryc, follow, eventually, asOwner } = await followed(context, SHOP);
    const before = await warehouse.rows(EVERYTHING);
    const first = follow();
    await eventually(SHOP_ROWS, LOADED);
    await app.rows("UPDATE users SET plan = 'paid'");
    await eventually("SELECT DISTINCT plan FROM users", ["paid"]);
    await asOwner(`CREATE TABLE likes (owner integer REFERENCES users ON DELETE CASCADE); INSERT INTO likes VALUES (1);
      ALTER TABLE users ENABLE TRIGGER noted`);
    await app.rows("UPDATE users SET plan = 'free'");
    await eventually("SELECT flow FROM _ferry_followed WHERE pause IS NOT NULL", ["users"]);
    expect(await ferryc("cutover", 6)).toContain("F0636");
    expect((await first.stop()).output).toMatch(/foreign key `likes_owner_fkey`.*trigger `noted`/);
    expect(await warehouse.rows("TABLE likes; TABLE audit")).toEqual(["1"]);
    expect(await ferryc("follow", 4)).toContain("`likes` holds rows");

    await warehouse.rows("DELETE FROM likes");
    const second = follow();
    await eventually("SELECT DISTINCT plan FROM users", ["free"]);
    await second.stop();
    await ferryc("follow --abandon");
    expect(await warehouse.rows("SELECT convalidated FROM pg_constraint WHERE conname = 'likes_owner_fkey'")).toEqual([
      "t",
    ]);
    expect(await warehouse.rows(`DROP TABLE likes; ${EVERYTHING}`)).toEqual(before);
    expect(await warehouse.rows(`TABLE audit; ${WORK_TABLES}; SELECT bool_or(finished) FROM _ferry_loaded`)).toEqual([
      "f",
    ]);
  });

  test("are loaded again by --fresh, whose flow may have another origin, while the others keep their rows", async (context) => {
    const { app, warehouse, change, ferryc, follow, eventually } = await followed(context, SHOP);
    const before = await warehouse.rows(EVERYTHING);
    const first = follow();
    await eventually(SHOP_ROWS, LOADED);
    await app.rows("UPDATE posts SET title = 'changed'");
    await eventually("SELECT DISTINCT title FROM posts", ["changed"]);
    await first.stop();

    const posts = await warehouse.rows("SELECT xmin, id FROM posts ORDER BY id");
    const users =
      '{name: users, from: app.users, sink: warehouse, to: {users: {key: [id], columns: {id: "coalesce(id, id)", email: upper(email)}}}}';
    change({ flows: [users, SHOP.flows[1]] });
    const second = follow("follow --fresh --flow users");
    await eventually("SELECT email FROM users ORDER BY 1", ["ANN@X", "BOB@X"]);
    expect(await warehouse.rows("SELECT _ferry_origin_1 FROM users ORDER BY 1")).toEqual(["1", "2"]);
    await app.rows("UPDATE users SET email = 'cy@x' WHERE id = 2");
    await ferryc("cutover");
    expect((await second.ended()).exit).toBe(0);
    expect(await warehouse.rows("SELECT email FROM users ORDER BY 1; TABLE audit")).toEqual(["ANN@X", "CY@X"]);
    expect(await warehouse.rows("SELECT xmin, id FROM posts ORDER BY id")).toEqual(posts);
    expect(await warehouse.rows(EVERYTHING)).toEqual(before);
  });
});

test.skipIf(!server)("a run drops the origins that a stopped run of a plan with `follow` left", async (context) => {
  const { warehouse, ferryc, change } = await followedProject(context, { app: SHOP.app, flows: [SHOP.flows[1]] });
  await ferryc("run");
  const before = await warehouse.rows(EVERYTHING);
  await warehouse.rows("ALTER TABLE posts ADD _ferry_origin_1 bytea; CREATE INDEX _ferry_origin_posts ON posts (id)");
  change({ runtime: "" });
  expect(await ferryc("run --fresh")).not.toContain("truncates");
  expect(await warehouse.rows(EVERYTHING)).toEqual(before);
});

test.skipIf(!server)(
  "after a cutover, --fresh asks before it empties even a table that ferryc made",
  async (context) => {
    const { warehouse, ferryc, follow, eventually } = await followedProject(context, {
      app: SHOP.app,
      flows: [SHOP.flows[1]],
    });
    follow();
    await eventually("SELECT count(*) FROM posts", ["2"]);
    await ferryc("cutover");
    await warehouse.rows("INSERT INTO posts (id) VALUES (3)");
    expect(await ferryc("run --fresh", 4)).toContain("3 rows of `posts`");
    expect(await warehouse.rows("SELECT count(*) FROM posts")).toEqual(["3"]);
    await ferryc("run --fresh --yes");
    expect(await warehouse.rows("SELECT count(*) FROM posts")).toEqual(["2"]);
  },
);
