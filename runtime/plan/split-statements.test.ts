import { expect, test } from "vitest";
import { splitStatements } from "./split-statements.js";

test.each([
  "SELECT 'a;''b', \"c;\"\"d\", 'e\\'",
  "SELECT E'a\\';b', e'c'\n  -- it goes on\n  '\\';d'",
  "SELECT $$a;$b$;$$, $b$;$$;$b$, a$b$, $1",
  "SELECT /* a; /* b; */ c; */ 1 -- d;\n + 2",
  "CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2)",
  "CREATE OR REPLACE FUNCTION f(begin int) RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; SELECT 2 AS end; END",
  "CREATE PROCEDURE p() BEGIN ATOMIC END",
  "CREATE FUNCTION f() RETURNS int RETURN CASE WHEN true THEN 1 END",
  "SELECT begin atomic FROM t",
])("keeps in one piece: %s", (sql) => {
  const { statements, unreadable } = splitStatements(`-- one;\n;;\n${sql} ; /* two\n */ COMMIT -- three`);
  expect(unreadable).toBeUndefined();
  expect(statements.map((each) => [each.sql, each.line])).toEqual([
    [sql, 3],
    ["COMMIT", sql.split("\n").length + 3],
  ]);
});

test.each([
  ["\\connect other", "psql command", 0],
  ["SELECT 'a", "string", 7],
  ['SELECT "a', "quoted name", 7],
  ["DO $a$ $b$", "dollar quote", 3],
  ["/* /* */", "comment", 0],
  ["SELECT (1; SELECT (2)", "parenthesis", 7],
  ["CREATE PROCEDURE p() BEGIN ATOMIC SELECT 1;", "body", 27],
])("cannot read on in: %s", (text, what, start) => {
  expect(splitStatements(text).unreadable).toEqual({ what, start });
});
