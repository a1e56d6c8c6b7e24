import { cpSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test } from "vitest";
import { createDatabase, postgresUrl } from "./support/postgres.js";
import { createProject } from "./support/project.js";

async function start(files) {
  const warehouse = await createDatabase();
  onTestFinished(() => warehouse.drop());
  const project = createProject(files, { FERRY_SINK_URL: warehouse.url });
  async function ferryc(args, exit = 0) {
    const ended = await project.ferryc(args);
    expect(ended.exit, ended.output).toBe(exit);
    return ended.output;
  }
  return { warehouse, project, ferryc };
}

/** A header, two values as a file has them, and the two as they arrive. */
const COLUMNS = [
  ["Id", "1", "2", "1", "2"],
  ["Order", " -7 ", '""', "-7", "∅"],
  ["End", "1.5e-3", ".5", "0.0015", "0.5"],
  ["Größe", "1.234,50", "7", "1234.50", "7"],
  ["2024", "1,234,567", "12,34,567.5", "1234567", "1234567.5"],
  ["Spaced", "1\u00a0234,5", "1 000", "1234.5", "1000"],
  ["Swiss", "1'234.5", "", "1234.5", "∅"],
  ["Paid?", "TRUE", "false", "t", "f"],
  ["US", "3/31/2026 2:05 PM", "1/2/2026 12:00 AM", "2026-03-31 14:05:00", "2026-01-02 00:00:00"],
  ["Named", "4 MAY 2026", "29 Feb 2024", "2026-05-04", "2024-02-29"],
  ["Local", "2026-03-31", "2026-03-31T10:00:00.25", "2026-03-31 00:00:00", "2026-03-31 10:00:00.25"],
  ["Instant", "2026-03-31T10:00+0200", "2026-03-31 10:00:00Z", "2026-03-31 08:00:00+00", "2026-03-31 10:00:00+00"],
  ["Either", "01/02/2026", "03/04/2026", "01/02/2026", "03/04/2026"],
  ['It\'s "odd", a: #b', '"x\n""y"""', '""', 'x\n"y"', ""],
];

describe.skipIf(!postgresUrl)("CSV files", () => {
  test("init locks each format, beside JSON exports", async () => {
    const lines = [0, 1, 2].map((part) => `;${COLUMNS.map((column) => column[part]).join(";")}\r\n`);
    const { warehouse, ferryc } = await start({
      "out/All Kinds.csv": `\ufeffReport\r\n\r\n${lines.join("")}`,
      "out/words.tsv.gz": gzipSync('word\tsense\na\t""\nb\t\n'),
      "out/boats.json": '{"_id":1,"tags":["t"]}\n{"_id":2,"tags":oops}\n',
      "out/boats.csv": "not,read\n",
      "out/boats_tags.csv": "n\n5\n",
      "out/cut.csv": "a,b\n1,2\n3",
    });
    const printed = await ferryc("init --from out");
    expect(printed).toMatch(/entity cut: cut.csv is cut short: line 3.*\n {2}file boats.csv: /);
    expect(printed).toMatch(
      /Check in the flows:\n {2}entity boats: 1 record cannot be read.*line 2.*\n.*header is line 3.*\n {2}column all_kinds.either: it stays text.*\n.*words.tsv.gz: line 1 is taken for its header.*\n\n/,
    );
    await ferryc("run");
    expect(await warehouse.rows("TABLE all_kinds ORDER BY id")).toEqual(
      [3, 4].map((part) => COLUMNS.map((column) => column[part]).join("|")),
    );
    const others = await warehouse.rows("TABLE words ORDER BY 1; TABLE boats; TABLE boats_tags_2");
    expect(others).toEqual(["a|", "b|∅", "1", "5"]);
    await ferryc("verify");
    await ferryc("discover --check");
  });

  test("a later file's columns may move, and a value that is spelled another way is rejected", async () => {
    const { warehouse, project, ferryc } = await start({
      "t.csv": "Fee $;Fee €;Zip;Local;Instant\n1,234.5;1.234,5;10115;2026-03-31 10:00;2026-03-31 10:00Z\n",
    });
    await ferryc("init --from t.csv");
    const later = [
      "7;2,5;1.5;;;",
      ";12.50;;;;",
      ";;12,50;;;",
      ";;;01067;;",
      ";;;;2026-04-01 10:00+02;",
      ";;;;;2026-04-01 10:00",
    ];
    project.write({ "t.csv": `Fee;Fee €;Fee $;Zip;Local;Instant\n${later.join("\n")}\n` });
    expect(await ferryc("run", 4)).toContain("has drifted");
    await ferryc("discover");
    expect(await ferryc("run")).toContain("1 written, 0 filtered, 5 rejected");
    expect(await warehouse.rows("SELECT fee, fee_2, fee_3 FROM t")).toEqual(["1.5|2.5|7"]);
    await ferryc("discover --check");

    await ferryc("compile");
    cpSync(project.path("compiled"), project.path("before"), { recursive: true });
    const lock = project.read("ferry/sources.lock.yaml");
    project.write({ "ferry/sources.lock.yaml": lock.replace('"1,234.5"', '"1234,5"') });
    expect((await project.ferryc("diff before")).output).toMatch(/RESTATING.*source.t.fee.*locked format changed/s);
  });

  test("a locked type takes and rejects the same texts as its conversion in SQL", async () => {
    const types = [
      ["int64", "{expr: $, type: int64, exact: true}", "-120", "9223372036854775807"],
      ["decimal", "decimal($)", "-10.250", "0.0001", "12.5e+21", ".5e-3"],
      ["bool", "lower($)::bool", "TRUE", "false"],
      ["date", "$::date", "2024-02-29"],
      ["{type: decimal, format: '1234,5'}", "parse_decimal($, '1234,5')", "-1,5e3"],
      ["{type: decimal, format: '1,234.5'}", "parse_decimal($, '1,234.5')", "-1,234.50", "12,34,567"],
      ["{type: decimal, format: '1 234,5'}", "parse_decimal($, '1 234,5')", "1\u00a0234 567,5"],
      ["{type: date, format: '%d.%m.%Y'}", "parse_date($, '%d.%m.%Y')", "29.2.2024"],
      ["{type: date, format: '%Y%m%d'}", "parse_date($, '%Y%m%d')", "20241130"],
      [
        "{type: timestamp, format: '%B %d %Y %I:%M %p'}",
        "parse_timestamp($, '%B %d %Y %I:%M %p', 'UTC')::timestamp",
        "MAY 31 2024 12:50 am",
      ],
      [
        "{type: timestamp, format: '%d-%b-%Y %H:%M:%S'}",
        "parse_timestamp($, '%d-%b-%Y %H:%M:%S', 'UTC')::timestamp",
        "1-Feb-1900 23:05:59",
      ],
      ["timestamp", "parse_iso_time($, 'local')::timestamp", "1969-12-31 23:59:59.9999990", "0001-01-01T00:10"],
      [
        "timestamp(UTC)",
        "parse_iso_time($, 'offset')",
        "2024-02-29T19:59:50.25+15:30",
        "2024-12-31 23:10-0130",
        "2024-01-01 00:00Z",
      ],
    ];
    // Each sample, and each that is one character away.
    const near = (text) =>
      text
        .split("")
        .flatMap((_, at) => [
          text.slice(0, at + 1),
          ...["", ..."0369+-.:Ze".split("")].map((other) => text.slice(0, at) + other + text.slice(at + 1)),
        ]);
    const rows = types.flatMap(([, , ...samples], nth) =>
      samples.flatMap(near).map((text) => types.map((_, at) => (at === nth ? `"${text}"` : "")).join()),
    );
    const names = types.map((_, nth) => `c${nth}`);
    const file = `id,${names.join()}\n${rows.map((row, id) => `${id},${row}\n`).join("")}`;
    const entity = (typeOf) =>
      `{csv: {separator: ",", header_line: 1, headers: [id, ${names.join(", ")}]}, key: [id], fields: {id: int64, ${types.map(([type], nth) => `c${nth}: ${typeOf(type)}`).join(", ")}}}`;
    const converted = types.map(([, expr], nth) => {
      const read = `nullif(trim(c${nth}), '')`;
      return `c${nth}: ${expr.startsWith("{") ? expr.replace("$", `"${read}"`) : JSON.stringify(expr.replace("$", read))}`;
    });
    const { warehouse, ferryc } = await start({
      "out/typed.csv": file,
      "out/texts.csv": file,
      "ferry/connections.yaml": `connections: [{name: files, type: file, path: ../out}, {name: warehouse, type: postgres, url: "\${FERRY_SINK_URL}"}]`,
      "ferry/runtime.yaml":
        "runtime: {state: {backend: postgres, connection: warehouse}, on_error: dead_letter, max_errors: 9999}",
      "ferry/sources.lock.yaml": `{lock_version: 1, entities: {files.typed: ${entity((type) => type)}, files.texts: ${entity(() => "utf8")}}}`,
      "ferry/flows/all.yaml": `flows:
  - {name: typed, from: files.typed, sink: warehouse, to: {typed: {key: [id], columns: "*"}}}
  - {name: texts, from: files.texts, sink: warehouse, to: {texts: {key: [id], columns: {id: id, ${converted.join(", ")}}}}}`,
    });
    await ferryc("run");
    const loaded = await warehouse.rows("TABLE typed ORDER BY id");
    expect(loaded).toEqual(await warehouse.rows("TABLE texts ORDER BY id"));
    expect(loaded.length / rows.length).toBeCloseTo(0.5, 0);
    await ferryc("replay --stored");
    expect(await warehouse.rows("TABLE typed ORDER BY id")).toEqual(loaded);
  });

  test("a rejected value is replayed once its field is locked as text, and the lock keeps units and a total", async () => {
    const sheet = (last, total) => `id,zip,kilos\n,,kg\n1,10115,2\n${last}\nTotal,,${total}\n`;
    const { warehouse, project, ferryc } = await start({ "t.csv": sheet("2,20095,3", 5) });
    expect(await ferryc("init --from t.csv")).toMatch(/line 5 is the total.*\n.*line 2 gives its columns' units/);
    project.write({ "t.csv": sheet("2,01067,4", 6) });
    await ferryc("discover --check");
    const printed = await ferryc("run");
    expect(printed).toContain("1 written, 0 filtered, 1 rejected");
    expect(printed).toMatch(/t.csv line 2 gives its columns' units.*t.csv line 5 is its total/s);
    expect(await warehouse.rows("SELECT error FROM _ferry_dlq")).toEqual([expect.stringContaining("leading zero")]);
    const lock = project.read("ferry/sources.lock.yaml");
    project.write({ "ferry/sources.lock.yaml": lock.replace("zip: int64", "zip: utf8") });
    await warehouse.rows("ALTER TABLE t ALTER zip TYPE text");
    await ferryc("replay");
    expect(await warehouse.rows("TABLE t ORDER BY id")).toEqual(["1|10115|2", "2|01067|4"]);
    await ferryc("verify");

    cpSync(project.path("compiled"), project.path("before"), { recursive: true });
    project.write({
      "t.csv": sheet("2,01067,4", 7),
      "ferry/sources.lock.yaml": lock.replace("total: Total", 'footer: ""'),
    });
    await ferryc("discover --check");
    expect(await ferryc("diff before")).toMatch(/RESTATING source.t: locked footer/);
  });

  test("a float is read in any case, and rejected beyond its range", async () => {
    const { warehouse, project, ferryc } = await start({ "t.csv": "id,f\n1,1.5\n" });
    await ferryc("init --from t.csv");
    project.write({
      "t.csv": "id,f\n1,-infinity\n2,nan\n3,1e999\n4,0.1e-999\n5,0e5\n",
      "ferry/sources.lock.yaml": project.read("ferry/sources.lock.yaml").replace("f: decimal", "f: float64"),
    });
    expect(await ferryc("run")).toContain("beyond the range of a float");
    expect(await warehouse.rows("TABLE t ORDER BY id")).toEqual(["1|-Infinity", "2|NaN", "5|0"]);
  });

  test("init --into keeps ids, reads each format, and leaves two readings to the user", async () => {
    const sales =
      "Id;Shop;Fee;Day;Paid;Note;Weight;Open;Due;Said\n9;Ä1;1.250;31.03.2026;TRUE;1,50;1.250;1;20260401;TRUE\n4;Ä1;2,5;1.4.2026;FALSE;2,0;NA;0;20260402;False\n";
    const { warehouse, project, ferryc } = await start({ "sales.csv": Buffer.from(sales, "latin1") });
    await warehouse.rows(
      "CREATE TABLE sales (id int PRIMARY KEY, shop text, fee numeric(9,3), day date, paid bool, note text, weight numeric, open bool, due date, said text)",
    );
    expect(await ferryc("profile --from sales.csv --encoding windows-1252")).toMatch(
      /sales: 2 rows\n +id +2 number, 4 to 9;.*day +2 date;.*paid +2 bool;.*sales\.weight: it stays text.*\n0 findings/s,
    );
    project.write({
      "report/shops.csv": "id\n1\n2\n",
      "report/fees.csv": "Item,Shop_id,Fee\na,1,10\nb,1,25\nSubtotal,,35\nc,2,4\nd,N/A,7\nSubtotal,,11\nTotal,,46\n",
    });
    expect(await ferryc("profile --from report")).toMatch(
      /fees: 4 rows.*line 8 is the total.*lines 4, 7 are subtotals.*refers to shops, and 1 of 4 values dangles/s,
    );
    await ferryc("init --from sales.csv --encoding windows-1252 --into");
    const flow = project.read("ferry/flows/sales.yaml");
    expect(flow).toMatch(/weight: .*<fill in>/);
    project.write({ "ferry/flows/sales.yaml": flow.replace(/weight: .*/, "") });
    await ferryc("run");
    expect(await warehouse.rows("TABLE sales ORDER BY id")).toEqual([
      "4|Ä1|2.500|2026-04-01|f|2,0|∅|f|2026-04-02|False",
      "9|Ä1|1250.000|2026-03-31|t|1,50|∅|t|2026-04-01|TRUE",
    ]);
  });

  test("bad rows become dead letters, which a mended file or flow replays; joins, profiles and fixtures work", async () => {
    const sales = (third, fourth) => `Id,Shop,Fee\n1,a,1.50\n2,b,2\n${third}\n${fourth}\n5,a,\n`;
    const flows = (n) => `flows:
  - name: sales
    from: [{entity: files.sales}, {entity: files.shops, join: {cardinality: one, keys: {code: sales.shop}}}]
    sink: warehouse
    to: {sales: {key: [id], columns: {id: int(sales.id), shop: shops.name, fee: decimal(sales.fee)}}}
  - {name: counts, from: files.counts, sink: warehouse, to: {counts: {columns: {n: "${n}", s: s}}}}`;
    const { warehouse, project, ferryc } = await start({
      "out/sales.csv": sales("3,a,1,5", "4,b,free"),
      "out/shops.csv": Buffer.from("code;name\na;Caf\xe9\nb;\x80 shop\n", "latin1"),
      "out/counts.csv": "n,s\n1,a\nNA,b\n3\n4,d\n",
      "ferry/connections.yaml": `connections:
  - {name: files, type: file, path: ../out, encoding: windows-1252}
  - {name: warehouse, type: postgres, url: "\${FERRY_SINK_URL}"}`,
      "ferry/runtime.yaml":
        "runtime: {state: {backend: postgres, connection: warehouse}, on_error: dead_letter, max_errors: 9, partition_rows: 2}",
      "ferry/flows/all.yaml": flows("int(n)"),
      "ferry/tests/one/files.counts.json": '{"n": "7", "s": "x"}',
    });
    const letters = () => warehouse.rows("SELECT source_id, error FROM _ferry_dlq ORDER BY flow, error");
    const printed = await ferryc("run");
    expect(printed).toContain("a record that has no key in the source: NA");
    expect(printed.match(/run --fresh --flow \w+/g)).toEqual(["run --fresh --flow counts"]);
    expect((await letters()).join("\n")).toMatch(/\["3"\]\|.*sales.csv line 4 has 4 fields where the file has 3/);
    expect(await letters()).toHaveLength(4);
    await ferryc("verify");
    expect(await ferryc("profile")).toContain("counts.csv line 4 has 1 field");

    project.write({
      "out/sales.csv": sales("3,a,1.5", "4,b,0"),
      "ferry/flows/all.yaml": flows("int(nullif(n, 'NA'))"),
    });
    await ferryc("replay");
    expect(await letters()).toEqual([expect.stringContaining("counts.csv line 4 has 1 field")]);
    expect(await warehouse.rows("TABLE sales ORDER BY id; TABLE counts ORDER BY s")).toEqual([
      "1|Café|1.50",
      "2|€ shop|2",
      "3|Café|1.5",
      "4|€ shop|0",
      "5|Café|∅",
      "1|a",
      "∅|b",
      "4|d",
    ]);
    await ferryc("verify");
    await ferryc("test --update");
    expect(JSON.parse(project.read("ferry/tests/one/expected/warehouse.counts.json"))).toEqual({ n: 7, s: "x" });
  });

  test("a run that stopped resumes in the middle of a gzipped file", async () => {
    const rows = Array.from({ length: 40 }, (_, n) => `${n},"a\nb"\n`);
    const { warehouse, project, ferryc } = await start({ "t.csv.gz": gzipSync(`n,s\n${rows.join("")}`) });
    await ferryc("init --from t.csv.gz --separator , --header-line 1 --encoding utf-8");
    project.write({
      "ferry/runtime.yaml":
        "runtime: {state: {backend: postgres, connection: warehouse}, workers: 1, partition_rows: 10}",
    });
    await warehouse.rows("CREATE TABLE t (n bigint CONSTRAINT halt CHECK (n <> 25), s text)");
    expect((await project.ferryc("run")).output).toContain("halt");
    expect(await warehouse.rows("SELECT count(*) FROM t; ALTER TABLE t DROP CONSTRAINT halt")).toEqual(["20"]);
    await ferryc("retry");
    expect(await warehouse.rows("SELECT count(*), count(DISTINCT n), min(s) FROM t")).toEqual(["40|40|a\nb"]);
  });
});
