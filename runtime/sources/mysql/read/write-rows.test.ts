import { expect, test } from "vitest";
import { chunkMaker } from "../../../records/index.js";
import { rowBatch, rowsOf } from "../../../records/rows/index.js";
import { RawRows } from "../connect/index.js";
import { rawRowWriter } from "./write-rows.js";

const INTEGERS = ["0", "7", "000000042", "999999999", "2147483647", "2147483648", "-1", "9007199254740993", "", "1x"];
const TIMES = [
  ...["1726-03-18", "1726-03-17", "1999-12-31", "2000-01-01", "2273-10-16", "2273-10-17"].flatMap((day) => [
    `${day} 00:00:00`,
    `${day} 23:59:59.999999`,
  ]),
  "2026-03-01 10:11:12.5",
  "2026-03-01 10:11:12.012",
  "2026-03-01",
  "0000-00-00 00:00:00",
  "2021-02-30 00:00:00",
];
const DECIMALS = ["0.00", "0.01", "999.99", "1000.00", "99999999.99", "100000000.00", "-1.50", "1.5", "1.2345", "12"];
const TEXTS = [0, 1, 3, 4, 5, 250, 251].flatMap((length) =>
  ["", "é", "\0", "\x7f"].map((end) => "a".repeat(length) + end),
);
const COLUMNS = [
  [{ kind: "int", bits: 32, signed: true }, INTEGERS],
  [{ kind: "utf8" }, [...TEXTS, "\0abcd", "éabcd"]],
  [{ kind: "int", bits: 32, signed: false }, INTEGERS],
  [{ kind: "int", bits: 16, signed: true }, INTEGERS],
  [{ kind: "timestamp" }, TIMES],
  [{ kind: "decimal", digits: { precision: 5, scale: 2 } }, DECIMALS],
  [{ kind: "decimal", digits: { precision: 20, scale: 2 } }, DECIMALS],
  [{ kind: "decimal", digits: { precision: 20, scale: 4 } }, DECIMALS],
  [{ kind: "int", bits: 64, signed: true }, INTEGERS],
];

test("the server's bytes are staged exactly as their cells would be", () => {
  const fields = COLUMNS.map(([type], at) => ({ name: `c${at}`, type, nullable: true }));
  const columns = fields.map(({ name }) => name);
  const input = { shape: "rows", table: "staged", columns, key: [], locked: { fields }, notesUnfit: true };
  const rows = Array.from({ length: 40 }, (_, row) =>
    COLUMNS.map(([, texts], at) => texts[(row + at) % (texts.length + 1)]).map((text) =>
      text === undefined ? null : Buffer.from(text),
    ),
  );
  const lengthOf = ({ length }) => (length < 0xfb ? Buffer.of(length) : Buffer.of(0xfc, length, length >> 8));
  const sent = rows.map((cells) =>
    Buffer.concat(cells.flatMap((cell) => (cell ? [lengthOf(cell), cell] : Buffer.of(0xfb)))),
  );
  const starts = sent.map((_, row) => Buffer.concat(sent.slice(0, row)).length);
  const staged = (plain) => chunkMaker(input)(rowBatch(input, plain)).encode(0, rows.length);
  const raw = new RawRows(Buffer.concat(sent), starts, columns.length);
  const write = (from, to, out) => rawRowWriter(input)(raw, from, to, out);
  expect(staged({ ...rowsOf(rows), write })).toEqual(staged(rowsOf(rows)));
});
