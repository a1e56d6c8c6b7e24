import { expect, test } from "vitest";
import { sha256 } from "../../runtime/plan/index.js";
import { diffScripts } from "../review/diff-scripts.js";
import { readScripts } from "./read-scripts.js";

const read = (files, sinks = ["shop"]) => readScripts(new Map(Object.entries(files)), sinks);

test("orders scripts by stage and name, and keeps their text but for a byte order mark and CRLF", () => {
  const { scripts, diagnostics } = read({
    "sql/after/a.sql": "\uFEFFSELECT 1;\r\nSELECT '\r';\r\r\n",
    "sql/before/b.SQL": "",
    "sql/before/shop/a.sql": "",
    "sql/loaded/.#a.sql": "COMMIT",
    "sql/notes.yaml": "",
  });
  expect(diagnostics).toEqual([]);
  expect(scripts.map(({ path }) => path)).toEqual(["sql/before/shop/a.sql", "sql/before/b.SQL", "sql/after/a.sql"]);
  expect(scripts[2].text).toBe("SELECT 1;\nSELECT '\r';\n");
});

test.each([
  [["sql/a.sql"], ["shop"], "must be in a folder"],
  [["sql/befor/a.sql"], ["shop"], "did you mean `before`"],
  [["sql/after/a.sql"], ["bank", "shop"], "sql/after/bank/ or sql/after/shop/"],
  [["sql/after/keys/a.sql"], ["shop"], "no flow writes to `keys`"],
  [["sql/after/shop/keys/a.sql"], ["shop"], "holds no folders"],
  [["sql/after/a.sql", "sql/after/shop/a.sql"], ["shop"], "same name and sink"],
  [["sql/after/a.sql"], [], "there is no flow"],
])("refuses %j for the sinks %j", (paths, sinks, said) => {
  const { diagnostics } = read(Object.fromEntries(paths.map((path) => [path, ""])), sinks);
  expect(diagnostics.map(({ message, help }) => `${message}; ${help}`)).toEqual([expect.stringContaining(said)]);
});

test("refuses, at its place, each statement that cannot run within a transaction", () => {
  const refused = [
    "BEGIN",
    "commit and chain",
    "END",
    "Rollback to x",
    "ABORT",
    "START TRANSACTION",
    "SAVEPOINT a",
    "RELEASE a",
    "PREPARE TRANSACTION 'a'",
    "SET TRANSACTION READ ONLY",
    "CREATE UNIQUE INDEX /* ! */ CONCURRENTLY ON t (a)",

    "REINDEX (VERBOSE) TABLE CONCURRENTLY t",
    "ALTER TABLE t DETACH PARTITION p CONCURRENTLY",
    "VACUUM (ANALYZE) t",
    "CREATE DATABASE d",
    "COPY t (a) FROM stdin;\nit's\t1\n\\.",
    "COPY (SELECT 1) TO STDOUT",
    "\\restrict key",
    "SET client_encoding = 'LATIN1'",
    "SET standard_conforming_strings = off",
    "PREPARE p AS SELECT 1",
    "\0",
  ];
  for (const statement of refused) {
    const { diagnostics } = read({ "sql/after/a.sql": `SELECT 1;\n${statement};` });
    expect(diagnostics, statement).toMatchObject([{ code: "F0450", span: { file: "sql/after/a.sql", start: 10 } }]);
  }
  const allowed = `SET client_encoding = 'UTF8'; SET standard_conforming_strings = on; SET transaction_timeout = 0;
    REFRESH MATERIALIZED VIEW CONCURRENTLY v; ANALYZE t; DO $$ BEGIN COMMIT; END $$; COPY t FROM '/stdin'; CLUSTER t`;
  expect(read({ "sql/after/a.sql": allowed }).diagnostics).toEqual([]);
});

test("a diff tells of scripts that are added, edited or removed, and not of one that moved to its sink's folder", () => {
  const plan = (files) => ({
    scripts: read(files).scripts,
    files: Object.fromEntries(Object.entries(files).map(([path, text]) => [path, sha256(text)])),
  });
  const old = plan({ "sql/after/a.sql": "", "sql/after/b.sql": "", "sql/after/c.sql": "" });
  const current = plan({ "sql/after/shop/a.sql": "", "sql/after/b.sql": "SELECT", "sql/after/d.sql": "" });
  expect(diffScripts(old, current).map((change) => `${change.class} ${change.subject}`)).toEqual([
    "BREAKING sql/after/b.sql",
    "ADDITIVE sql/after/d.sql",
    "BREAKING sql/after/c.sql",
  ]);
});
