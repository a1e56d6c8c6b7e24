import { expect, test } from "vitest";
import { call, callHelper, caseOf, chain, code, column, columnsIn, helpersIn, oneLine } from "./code.js";
import { printStatement, statementCode } from "./print-statement.js";
import { literal, sql } from "./sql.js";
import { insert, select, table } from "./statement.js";

const long = (letter) => literal(letter.repeat(70));

test("a statement that fits stays on one line, and its names are quoted", () => {
  const rows = select({ columns: [{ name: "Order", value: column("a b", "user") }], from: table("from", "a b") });
  expect(printStatement(insert({ table: "T", columns: ["Order"], rows }))).toBe(
    'INSERT INTO "T" ("Order") SELECT "a b"."user" AS "Order" FROM "from" AS "a b";',
  );
});

test("a long expression breaks from the outside in, and only as far as it must", () => {
  const value = caseOf(
    [{ when: chain([code`a = ${long("a")}`, code`b = ${long("b")}`], sql`AND`), result: call(sql`abs`, sql`n`) }],
    { otherwise: call(sql`concat`, long("c"), long("d")) },
  );
  expect(printStatement(select({ columns: [sql`id`, { name: "v", value }], from: table("t") })).split("\n")).toEqual([
    "SELECT",
    "  id,",
    "  CASE",
    `    WHEN a = ${long("a")}`,
    `      AND b = ${long("b")}`,
    "      THEN abs(n)",
    "    ELSE concat(",
    `      ${long("c")},`,
    `      ${long("d")}`,
    "    )",
    "  END AS v",
    "FROM t;",
  ]);
});

test("text that only looks like a column or a helper is neither", () => {
  const query = select({ columns: [literal("m.name, pg_temp.upper("), callHelper("lower", column("record", "name"))] });
  const whole = statementCode(query);
  expect(columnsIn([whole]).map(oneLine)).toEqual(["record.name"]);
  expect(helpersIn(whole)).toEqual(["lower"]);
});
