import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { postgresUrl } from "../support/postgres.js";
import { copyFlow, twoDatabases } from "../support/two-databases.js";

const MIB = 2 ** 20;

describe.skipIf(!postgresUrl)("a Postgres source", () => {
  test("is read from its own table, though pg_catalog has one of that name", async (context) => {
    const { app, warehouse, ferryc } = await twoDatabases(context, {
      app: `CREATE TABLE public.pg_tables (tablename text PRIMARY KEY, tableowner text); CREATE TABLE text ();
        INSERT INTO public.pg_tables VALUES ('corner', '4'), ('window', 'two')`,
      flows: [
        `{name: piped, from: app.pg_tables, sink: warehouse, to: {piped: {key: [tablename], columns: "*"}}}`,
        "{name: seats, from: app.pg_tables, sink: warehouse, to: {seats: {columns: {n: int(tableowner)}}}}",
      ],
    });
    await ferryc("run");
    expect(await warehouse.rows("TABLE piped ORDER BY 1; TABLE seats")).toEqual(["corner|4", "window|two", "4"]);
    await app.rows("UPDATE public.pg_tables SET tableowner = '2' WHERE tablename = 'window'");
    await ferryc("replay");
    expect(await warehouse.rows("TABLE seats ORDER BY 1")).toEqual(["2", "4"]);
  });

  test("is refused while its role may not read a sequence that a target's must pass", async (context) => {
    const { app, warehouse, ferryc } = await twoDatabases(context, {
      app: "CREATE TABLE tags (id serial PRIMARY KEY); INSERT INTO tags VALUES (1); SELECT setval('tags_id_seq', 50)",
      warehouse: "CREATE TABLE tags (id serial PRIMARY KEY)",
      flows: [copyFlow("tags")],
    });
    const role = `${app.name}_reader`;
    await app.rows(`CREATE ROLE ${role} LOGIN PASSWORD 'reader-password'; GRANT SELECT ON tags TO ${role}`);
    context.onTestFinished(() => app.rows(`DROP OWNED BY ${role}; DROP ROLE ${role}`));
    const env = { APP_URL: Object.assign(new URL(app.url), { username: role, password: "reader-password" }).href };
    expect(await ferryc("run", 4, env)).toContain("GRANT SELECT ON SEQUENCE tags_id_seq");
    expect(await warehouse.rows("TABLE tags")).toEqual([]);
    await app.rows(`GRANT SELECT ON tags_id_seq TO ${role}`);
    await ferryc("run", 0, env);
    expect(await warehouse.rows("SELECT nextval('tags_id_seq')")).toEqual(["51"]);
  });

  test.for([
    ["WIN1252", "\\x81", "b4E="],
    ["EUC_JP", "\\xf5\\xa1", "b/Wh"],
  ])("rejects the rows whose bytes are no character in %s", async ([encoding, bytes, base64], context) => {
    const { app, warehouse, ferryc } = await twoDatabases(context, {
      app: {
        options: `TEMPLATE template0 ENCODING '${encoding}' LOCALE 'C'`,
        sql: `CREATE TABLE bytes (text text); INSERT INTO bytes VALUES (E'o${bytes}');
          CREATE TABLE signs (id text PRIMARY KEY, says text, unread text);
          INSERT INTO signs SELECT made.* FROM bytes, LATERAL (VALUES
            ('a', '§1', text), ('b', text, NULL), ('c', NULL, text), (text, '§2', NULL), ('z', '§3', NULL)
          ) AS made (id, says, unread)`,
      },
      flows: [
        "{name: piped, from: app.signs, sink: warehouse, to: {piped: {key: [id], columns: {id: id, says: says}}}}",
        "{name: sure, from: app.signs, sink: warehouse, to: {sure: {key: [id], columns: {id: id, says: {expr: says, nullable: false}}}}}",
      ],
      runtime: "partition_rows: 1, dead_letters: record",
    });
    await ferryc("run");
    expect(await warehouse.rows("TABLE piped ORDER BY id")).toEqual(["a|§1", "c|∅", "z|§3"]);
    const letters = "SELECT source_id, record -> 'says' ->> '$base64' FROM _ferry_dlq WHERE flow = 'sure' ORDER BY 1";
    expect(await warehouse.rows(letters)).toEqual([`["b"]|${base64}`, '["c"]|∅', "∅|∅"]);
    await app.rows("UPDATE signs SET says = '§4' WHERE id = 'b'");
    await ferryc("replay");
    expect(await warehouse.rows("SELECT id, says FROM sure ORDER BY id")).toEqual(["a|§1", "b|§4", "z|§3"]);
  });

  test("loads a huge value within the memory budget, and rejects one without keeping it", async (context) => {
    const { app, warehouse, project, ferryc } = await twoDatabases(context, {
      app: `CREATE TABLE scans (id int PRIMARY KEY, pages text); INSERT INTO scans VALUES (1, '1'), (2, '2'), (3, 'x'), (4, '4');
        CREATE VIEW images AS SELECT id, convert_to(repeat(repeat(id::text, 1000), CASE id WHEN 2 THEN 100000 WHEN 3 THEN 140000 ELSE 1 END), 'UTF8') AS image, pages FROM scans`,
      warehouse:
        "CREATE TABLE images (id int, pages bigint, image bytea); ALTER TABLE images ALTER image SET STORAGE EXTERNAL",
      flows: [
        "{name: images, from: app.images, sink: warehouse, to: {images: {columns: {id: id, pages: int(pages), image: image}}}}",
      ],
      runtime: "memory_budget: 256MiB",
    });
    project.write({ "peak.mjs": 'process.on("exit", () => console.log(`peak ${process.resourceUsage().maxRSS}`));' });
    const env = { NODE_OPTIONS: `--import ${pathToFileURL(project.path("peak.mjs")).href}` };
    // Through a shell, since a direct child starts with the peak of this process.
    const { exit, output } = await project.shell("ferryc run; exit $?", env);
    expect(exit, output).toBe(0);
    expect(Number(/peak (\d+)/.exec(output)?.[1]) * 1024).toBeLessThan(256 * MIB);
    const digests = "SELECT id, md5(image) FROM images WHERE id <> 3 ORDER BY id";
    expect(await warehouse.rows(digests)).toEqual(await app.rows(digests));
    const letter = '{"id": 3, "image": {"$text": null, "$bytes": 140000000}, "pages": "x"}';
    expect(await warehouse.rows("SELECT record FROM _ferry_dlq")).toEqual([letter]);

    // A view has no key, so its letter is all there is to replay, and that must not load as null.
    await warehouse.rows(`UPDATE _ferry_dlq SET record = record || '{"pages": "3"}'`);
    await ferryc("replay");
    expect(await warehouse.rows("SELECT count(*) FROM images; SELECT record FROM _ferry_dlq")).toEqual([
      "3",
      letter.replace('"x"', '"3"'),
    ]);
  });

  test("keeps a whole rejected row but for a huge value, and replays it from the source", async (context) => {
    const { app, warehouse, ferryc } = await twoDatabases(context, {
      app: `CREATE TABLE scans (id int PRIMARY KEY, pages text, image text, title text);
        ALTER TABLE scans ALTER image SET STORAGE EXTERNAL;
        INSERT INTO scans VALUES (1, 'x', repeat(repeat('a', 1000), 17000), 'map')`,
      flows: [
        "{name: scans, from: app.scans, sink: warehouse, to: {scans: {key: [id], columns: {id: id, pages: int(pages)}}}}",
      ],
      runtime: "dead_letters: record",
    });
    await ferryc("run");
    expect(await warehouse.rows("SELECT record FROM _ferry_dlq")).toEqual([
      '{"id": 1, "image": {"$text": null, "$bytes": 17000000}, "pages": "x", "title": "map"}',
    ]);
    await app.rows("UPDATE scans SET pages = '9'");
    await ferryc("replay");
    expect(await warehouse.rows("TABLE scans")).toEqual(["1|9"]);
  });

  test("takes a URL as frameworks write it, and names a parameter that it refuses", async (context) => {
    const { app, warehouse, ferryc } = await twoDatabases(context, {
      app: `CREATE TABLE tags (id int PRIMARY KEY); INSERT INTO tags VALUES (1);
        CREATE SCHEMA blog; CREATE TABLE blog.tags (id int PRIMARY KEY); INSERT INTO blog.tags VALUES (2)`,
      flows: [copyFlow("tags")],
    });
    const ignored = "connection_limit=5&pgbouncer=true&supa=base-pooler.x&gssencmode=disable";
    await ferryc("run", 0, {
      APP_URL: `${app.url.replace("postgres:", "postgresql+psycopg2:")}?schema=blog&${ignored}`,
      WAREHOUSE_URL: `jdbc:${warehouse.url}?currentSchema=copy&target_session_attrs=read-write`,
    });
    expect(await warehouse.rows("TABLE copy.tags; SELECT to_regclass('public.tags')")).toEqual(["2", "∅"]);
    expect(await ferryc("run", 3, { APP_URL: `${app.url}?krbsrvname=db` })).toContain("`krbsrvname`");
    expect(await ferryc("run", 5, { APP_URL: `${app.url}?target_session_attrs=standby` })).toContain("=standby`");
  });
});
