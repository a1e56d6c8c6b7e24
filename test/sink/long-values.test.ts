import { describe, expect, test } from "vitest";
import { createMigration } from "../runs/migration.js";
import { postgresUrl } from "../support/postgres.js";
import { copyFlow, SCHEMA } from "./copy-flow.js";

const LETTERS = "SELECT flow, source_id FROM _ferry_dlq ORDER BY 1, 2";
/** SQL for text of 32 × `hashes` bytes that does not compress. */
const noise = (hashes) => `(SELECT string_agg(md5(g::text), '') FROM generate_series(1, ${hashes}) g)`;

describe.skipIf(!postgresUrl)("a value that is too long", () => {
  test("for an existing column is rejected, even if only by spaces", async () => {
    const migration = await createMigration({
      source: `CREATE TABLE t (id integer PRIMARY KEY, a text, "B" varchar(9), c text[], d text, padded char(9));
        INSERT INTO t VALUES (1, 'ab ', 'äöü', '{"a  ",NULL}', 'abc', 'abc'), (2, 'abc ', '', NULL, '', ''),
          (3, '', 'a    ', '{}', '', ''), (4, '', '', '{a,"abc "}', '', ''), (5, '', '', '{}', 'abc  ', ''),
          (6, 'abcd', '', '{}', '', '')`,
      sink: `CREATE DOMAIN code AS varchar(3);
        CREATE TABLE t (id integer, a varchar(3), "B" char(3), c code[], d code, padded varchar(3));
        CREATE TABLE "Names" (name varchar(1) PRIMARY KEY)`,
      flows: [
        copyFlow("t"),
        { ...copyFlow("t"), name: "names", to: { Names: { distinct: true, key: ["name"], columns: { name: '"B"' } } } },
      ],
    });
    expect(await migration.json("run")).toMatchObject({ exit: 0 });
    const { rows } = migration.warehouse;
    expect(await rows('TABLE t; TABLE "Names"')).toEqual(['1|ab |äöü|{"a  ",NULL}|abc|abc', ""]);
    expect(await rows("SELECT error FROM _ferry_dlq WHERE flow = 't' ORDER BY source_id")).toEqual([
      "t.a = a: too long for the column: abc ",
      expect.stringMatching(/^t\.B .*: a {4}$/),
      't.c = c: too long for the column: {a,"abc "}',
      "t.d = d: too long for the column: abc  ",
      "t.a = a: too long for the column: abcd",
    ]);
    expect(await migration.json("verify")).toMatchObject({ exit: 0 });
  });

  test("for an index that is built after the load is rejected, and one that compresses is not", async () => {
    const source = (name) => `CREATE TABLE ${name} (id integer PRIMARY KEY, a text, b text, tags text[]);
      INSERT INTO ${name} VALUES (1, repeat('x', 20000), NULL, '{a}'), (2, ${noise(100)}, NULL, NULL),
        (3, ${noise(50)}, reverse(${noise(50)}), NULL), (4, 'a', 'b', ARRAY[${noise(300)}]);`;
    const migration = await createMigration({
      source: ["copied", "mapped", "lookup", "dropped"].map(source).join(""),
      sink: `CREATE TABLE dropped (id integer, a text, b text, tags text[]);
        CREATE INDEX "by ON a" ON dropped (lower(a) DESC) INCLUDE (b) WHERE id = 3 OR id = 1`,
      flows: [
        copyFlow("copied", { indexes: [["a", "b"], ["tags"]] }),
        copyFlow("mapped", { columns: { id: "id", a: "upper(a)" }, unique: [["a"]] }),
        copyFlow("lookup", { distinct: true, indexes: [["a"]] }),
        copyFlow("dropped"),
      ],
    });
    const connections = migration.read("ferry/connections.yaml");
    migration.write({ "ferry/connections.yaml": connections.replace("name: warehouse,", "$& drop_indexes: true,") });
    const { rows } = migration.warehouse;
    const before = await rows(SCHEMA);
    expect(await migration.json("run")).toMatchObject({ exit: 0 });
    expect(await rows(LETTERS)).toEqual([
      "copied|[2]",
      "copied|[3]",
      "copied|[4]",
      "dropped|[3]",
      "lookup|[2]",
      "mapped|[2]",
    ]);
    const after = await rows(SCHEMA);
    expect(after).toEqual(expect.arrayContaining(before));
    expect(after.flatMap((line) => /INDEX (\w+(?:idx|_key))/.exec(line)?.[1] ?? [])).toEqual([
      "copied_a_b_idx",
      "copied_tags_idx",
      "lookup_a_idx",
      "mapped_a_key",
    ]);
    expect(after.join()).not.toContain("_ferry");
    expect(await migration.json("verify")).toMatchObject({ exit: 0 });
  });
});
