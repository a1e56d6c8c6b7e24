import { expect, test } from "vitest";
import { Decoder } from "./decoder.js";
import { valueReader } from "./key-values.js";
import { effectOf } from "./statements.js";

test("MariaDB's ANALYZE of a write carries it out, and that of a table changes no row", () => {
  expect(effectOf("ANALYZE UPDATE t SET n = 1", "shop").kind).toBe("unknown");
  expect(effectOf("analyze table t", "shop").kind).toBe("none");
});

test("a statement with a literal of many megabytes has every table read again", () => {
  const scope = {
    database: "shop",
    tables: [{ entity: "t", fields: [], causes: [] }],
    foldsNames: false,
    isSynced: true,
  };
  const decoder = new Decoder(scope, { file: "bin.000001", offset: 4, stamp: "" });
  const body = Buffer.concat([Buffer.alloc(14), Buffer.from(`INSERT INTO t VALUES ('${"a".repeat(12e6)}')`)]);
  decoder.read({ type: 2, seconds: 0, end: body.length, flags: 0, body, stamp: "" });
  expect([...decoder.take().emptied]).toEqual(["t"]);
});

test("a point is not read as an integer", () => {
  const column = { dataType: "point", columnType: "point", charset: null, field: { type: { kind: "binary" } } };
  expect(valueReader(column)).toBeUndefined();
});
