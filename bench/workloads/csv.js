import { appendFileSync } from "node:fs";
import { stringify } from "yaml";

const ROWS_AT_ONCE = 10_000;
/** Each with its type in Postgres, and the one that `init` locks. */
const COLUMNS = {
  id: ["bigint PRIMARY KEY", "int64"],
  customer: ["bigint", "int64"],
  email: ["text", "utf8"],
  product: ["text", "utf8"],
  zip: ["text", "utf8"],
  price: ["numeric", "decimal"],
  paid: ["boolean", "bool"],
  sold_at: ["timestamp", "timestamp"],
  note: ["text", "utf8"],
};

function row(nth) {
  const soldAt = new Date(1.7e12 + nth * 61_000).toISOString().slice(0, 19);
  const [zip, note] = [String(nth % 99_991).padStart(5, "0"), nth % 5 ? "" : '"Marked ""fragile"", left at the door"'];
  const product = `"Lamp, model ${nth % 977}"`;
  return `${[nth, nth % 50_021, `buyer${nth}@example.com`, product, zip, (nth % 10_007) / 100, nth % 3 > 0, soldAt, note].join()}\n`;
}

/** A CSV file of nine columns, beside psql's `\copy`, which stops at the first bad value. */
export function csv(stage, scaled) {
  const records = scaled(1_000_000);
  const path = stage.write("exports/sales.csv", `${Object.keys(COLUMNS).join()}\n`);
  for (let from = 0; from < records; from += ROWS_AT_ONCE) {
    const length = Math.min(ROWS_AT_ONCE, records - from);
    appendFileSync(path, Array.from({ length }, (_, nth) => row(from + nth)).join(""));
  }
  const entries = Object.entries(COLUMNS);
  const csv = { separator: ",", header_line: 1, headers: Object.keys(COLUMNS) };
  const fields = Object.fromEntries(entries.map(([name, [, type]]) => [name, type]));
  const lock = { lock_version: 1, entities: { "files.sales": { csv, key: ["id"], fields } } };
  const flow = `flows: [{name: sales, from: files.sales, sink: warehouse, to: {sales: {key: [id], columns: "*"}}}]`;
  const ferryc = stage.project("csv", { "sources.lock.yaml": stringify(lock), "flows/sales.yaml": flow });
  const create = `CREATE TABLE sales (${entries.map(([name, [type]]) => `${name} ${type}`).join()});`;
  const copy = stage.script("csv", `${create}\n\\copy sales FROM '${path}' (FORMAT csv, HEADER)\n`);
  return {
    records,
    contenders: { ferryc: { command: ferryc("run") }, "\\copy": { command: copy } },
    tables: ["sales"],
  };
}
