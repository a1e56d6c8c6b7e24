import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { createProject } from "../../../test/support/project.js";
import { splitRows } from "./csv-splitter.js";
import { FileSource } from "./source.js";

const READ = { chunkBytes: 1 << 20, chunkRecords: 1000, signal: new AbortController().signal };

function open(content, { name = "t.csv", ...options } = {}) {
  const project = createProject({ [name]: content });
  const source = new FileSource("files", project.path(name), options);
  onTestFinished(() => source.close());
  return { source, replace: (text) => project.write({ [name]: text }) };
}

async function inputFor(source) {
  const locked = await source.discover("t", {});
  const columns = locked.fields.map(({ name }) => name);
  return { shape: "rows", connection: "files", entity: "t", key: locked.key, columns, locked };
}

/** Each row as an object, or why it is rejected, from partitions of so many rows. */
async function rowsOf(content, options = {}, rowsEach = 1) {
  const { source } = open(content, options);
  return rowsIn(source, await inputFor(source), rowsEach);
}

async function rowsIn(source, input, rowsEach = 1) {
  await source.inspect(input);
  const rows = [];
  for (const range of (await source.partition(input, rowsEach)).ranges) {
    for await (const batch of source.read(input, { kind: "range", range }, READ)) {
      const copies = await batch.describe([...Array(batch.size).keys()]);
      rows.push(...copies.map(({ record }) => JSON.parse(record)).map((row) => row.$unreadable?.reason ?? row));
    }
  }
  return rows;
}

const CLEAN = 'No,Full Name,Fee\n1,"Ó, ""J""",\n2,€,""\n';
const ROWS = [
  { no: "1", full_name: 'Ó, "J"', fee: null },
  { no: "2", full_name: "€", fee: "" },
];
const using = (separator) => CLEAN.replace(/,(?! )/g, separator);

test.each([
  ["clean", CLEAN],
  ["a byte order mark and CRLF", `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`],
  ["CR, and no last line break", CLEAN.trim().replaceAll("\n", "\r")],
  ["blank rows", `\n${CLEAN.replaceAll("\n", "\n\n,,\n  \n")}`],
  ["semicolons", using(";")],
  ["bars", using("|")],
  ["a sep= line", `sep=:\n${using(":")}`],
  ["tabs, gzipped", gzipSync(using("\t")), { name: "t.TSV.gz" }],
  ["titles", `Fees, all of them\nPrinted;2026-01-05;\n\n${using(";")}`],
  ["a preamble that is longer than the table", `Account;7\nFrom;May\nTo;June\nOwner;Li\n\n${using(";")}`],
  ["a comment", `# a, b, c, d\n${CLEAN}`],
  ["spaces after separators", using(", ")],
  ["an empty column at each side", CLEAN.replace(/^.+$/gm, ",$&,")],
  ["a separator after each row but the header", CLEAN.replace(/^\d.+$/gm, "$&,")],
  ["a separator after the header alone", CLEAN.replace("\n", ",\n")],
  ["Ctrl-Z at the end", `${CLEAN}\x1a`],
  ["Ctrl-Z in place of the last line break", `${CLEAN.trim()}\x1a`],
  ["UTF-16", Buffer.from(`\ufeff${CLEAN}`, "utf16le"), { encoding: "utf-16le" }],
  ["Windows-1252", Buffer.from(CLEAN.replace("€", "\x80"), "latin1"), { encoding: "windows-1252" }],
])("a file gives the same rows: %s", async (_, content, options) => {
  expect(await rowsOf(content, options)).toEqual(ROWS);
});

test.each([
  [",Fee,fee,Fee 2,xmin,\n1,2,3,4,5,6\n", ["column_1", "fee", "fee_3", "fee_2", "xmin_", "column_6"]],
  ["1,a\n2,b\n", ["column_1", "column_2"]],
  ["1,\\N\n2,5\n3,6\n", ["column_1", "column_2"]],
  ["2001,a\n2002,b\n", ["column_1", "column_2"]],
  ["li@example.org,a\njo@example.org,b\n", ["column_1", "column_2"]],
  ["no,\n1,a\n2,b\n", ["no", "column_2"]],
  ["land,2020,2021\nNO,1,2\n", ["land", "2020", "2021"]],
  ["name;fee, net\na;1,5\nb;2,5\n", ["name", "fee_net"]],
  ["a,b\n", ["a", "b"]],
])("%j has the fields %j", async (content, names) => {
  expect((await inputFor(open(content).source)).columns).toEqual(names);
});

test("a bad row is rejected with its line, and takes no other with it, however the file is cut", async () => {
  const lines = ["n,s", '1,"two\nlines"', "2", "3,x,", '4,"stray', '5,5" nail', "n,s", "6,\xe9", '7,"open', "8,z", ""];
  for (const rowsEach of [1, 2, 100]) {
    expect(await rowsOf(Buffer.from(lines.join("\n"), "latin1"), {}, rowsEach)).toEqual([
      { n: "1", s: "two\nlines" },
      "t.csv line 4 has 1 field where the file has 2",
      "t.csv line 5 has 3 fields where the file has 2",
      expect.stringContaining("line 6 has a stray quote"),
      { n: "5", s: '5" nail' },
      "t.csv line 8 repeats the header",
      expect.stringMatching(/line 9 is not UTF-8.*`encoding:`/),
      "t.csv line 10 opens a quote that is never closed",
      { n: "8", s: "z" },
    ]);
  }
  expect(await rowsOf('n\ts\n1\t"a" b\n', { quotes: false })).toEqual([{ n: "1", s: '"a" b' }]);
});

test("rows are the same wherever a block ends", () => {
  const shown = ({ rows }) => rows.map((row) => [row.bytes.toString("utf8", row.start, row.end), row.line, row.fault]);
  const texts = fc.string({ unit: fc.constantFrom("a", ",", '"', '"', " ", "\r", "\n"), maxLength: 30 });
  fc.assert(
    fc.property(texts, fc.boolean(), (text, oneColumn) => {
      const split = (bytes, line, endsAt) =>
        splitRows({ bytes, offset: 0, line, endsAt }, { separator: ",", quotes: true, oneColumn });
      const bytes = Buffer.from(text);
      for (let cut = 0; cut <= bytes.length; cut += 1) {
        const first = split(bytes.subarray(0, cut), 1);
        const rest = split(bytes.subarray(first.used), first.line, "file");
        expect([...shown(first), ...shown(rest)]).toEqual(shown(split(bytes, 1, "file")));
      }
    }),
  );
});

test.each([
  ["a,b,c\n1,2,3\n4,5", /cut short: line 3 has 2 fields/],
  ['a,b\n1,2\n3,"x\ny', /cut short: line 3 opens a quote/],
  ["a,b\nx,2026-01-30\nx,2026-01-31\nx,2026-02-01\nx,2026-0", /cut short: line 5 ends with only the start of a day/],
  ["a,b\nx,TRUE\nx,FALSE\nx,TRUE\nx,FAL", /cut short: line 5 .* true or false/],
  [Buffer.from("a,b\n1,2\n3,5 €").subarray(0, -1), /cut short: line 3 ends with a part of a character/],
  [Buffer.from("a,b\n1,2\n3,Ö").subarray(0, -1), /cut short: line 3 ends with a part of a character/],
  [`a,b\n${"x,1.50\nx,120.25\n".repeat(10)}x,333.7`, /cut short: line 22 has fewer decimals/],
  [`a,b\n${"x,A-17\n".repeat(20)}x,A-1`, /cut short: line 22 has a shorter last value/],
  [`a,b\n${"x,tea\nx,milk\n".repeat(10)}x,`, /cut short: line 22 is the only one whose last field is empty/],
  [gzipSync(CLEAN).subarray(0, -9), /damaged at offset/, { name: "t.csv.gz" }],
  [Buffer.from(`\ufeff${CLEAN}`, "utf16le"), /line 1 is not UTF-8.*utf-16le.*`encoding:`/],
  [Buffer.from(CLEAN, "utf16le"), /line 1 is not UTF-8.*utf-16le.*`encoding:`/],
  [Buffer.from("caf\xe9,b\n1,2\n", "latin1"), /line 1 is not UTF-8.*`encoding:`/],
  [`\ufeff${CLEAN}`, /not in the connection's `encoding`/, { encoding: "windows-1252" }],
  [CLEAN, /`encoding: ansi` is unknown/, { encoding: "ansi" }],
  ["PK\x03\x04", /a workbook/],
  ["", /has no rows/],
  ["name\nLee, A\nRoy, B\n", /cannot tell which line.*header_line/],
])("an unreadable file is refused, with the cause: %#", async (content, cause, options) => {
  const error = await rowsOf(content, options).catch((thrown) => thrown);
  expect(`${error.message} ${error.help}`).toMatch(cause);
});

test.each(["b,a\n1,2\n", "a;b\n1;2\n", "Title\na,b\n1,2\n", "a,b,c\n1,2,3\n", ""])(
  "a run guesses nothing when the file becomes %j",
  async (text) => {
    const { source, replace } = open("a,b\n1,2\n");
    const input = await inputFor(source);
    replace(text);
    await expect(source.inspect(input)).rejects.toThrow(/has drifted.*line 1 of t.csv/);
  },
);

test.each([
  [["1,234", "5"], /could be .*1234,5.* or .*1,234\.5/],
  [["1.234", "5"], /could be/],
  [["01/02/2024", "3/4/2024"], /could be .*%d\/%m.* or .*%m\/%d/],
  [["007", "12"], /leading zero/],
  [["1234567890123456"], /more than 15/],
  [["192.168.100.200", "10.100.200.150"], /an IP address/],
  [["31.12.24", "01.02.00"], /no century.*parse_date\("v", '%d.%m.%y'\)/],
  [["12/31/24 2:05 PM"], /no century.*'%m\/%d\/%y %I:%M %p'/],
  [["2026-03-29 02:30:00", "2026-03-29T02:30:00Z"], /only some have an offset.*"v"::timestamptz/],
  [["31.12.2024", "2024-02-30"], /no one format/],
  [["4.00638E+12", "4006381333931"], /may have rounded/],
  [["$5", "$6.50"], /a unit/],
  [["1", "2", "NA"], /line 4 has `NA`.*int\(nullif\("v", 'NA'\)\)/],
  [["Li", "NULL"], /line 3 has `NULL`.*nullif\("v", 'NULL'\)/],
  [["1", "\\N"], /line 3 has `\\N`/],
  [[...Array(21_000).fill("12345678901"), "secret"], /21000 of its 21001 .* not that at line 21002\.$/],
])("what is in doubt stays text, and is named: %#", async (values, note) => {
  const { tables, remarks } = await open(`k;v\n${values.map((value) => `x;${value}\n`).join("")}`, {
    headerLine: 1,
  }).source.survey({});
  expect(tables[0].conversions.map(({ expr }) => expr)).toEqual([undefined]);
  expect(remarks).toEqual([{ kind: "column", name: "t.v", reason: expect.stringMatching(note) }]);
});

const FEES = "item,kilos,fee\ntea,1,0.10\negg,2,0.20\njam,4,1000.05\n";

test.each([
  [`${FEES}Total,,1000.35\n`, { total: "Total" }],
  [`${FEES}\nGrand total:,7,"$1,000.35"\nPrinted today,,\nPage 1`, { total: "Grand total:" }],
  [`${FEES},7,1000.35\n`, { total: "" }],
  [FEES.replace("\n", "\n,kg,EUR\n"), { units: ["", "kg", "EUR"] }],
  [FEES.replace("\n", "\n,-,-\n"), { units: ["", "-", "-"] }],
  [`${FEES.replace("\n", "\n-,[g/l],(net)\n")}Sum,7,\n`, { units: ["-", "[g/l]", "(net)"], total: "Sum" }],
])("a total that adds up and a row of units are passed over, and leave the types alone: %j", async (content, found) => {
  const { tables, remarks } = await open(content).source.survey({});
  expect(tables[0].schema.csv).toMatchObject(found);
  expect(tables[0].schema.fields.map(({ type }) => type.kind)).toEqual(["utf8", "int", "decimal"]);
  expect(remarks).toHaveLength(Object.keys(found).length);
  for (const rowsEach of [1, 100]) expect(await rowsOf(content, {}, rowsEach)).toEqual(await rowsOf(FEES));
});

test("a total that the lock does not name is rejected, and any other row is loaded", async () => {
  expect((await rowsOf(`${FEES}TOTAL,8,9\nPrinted today,,\n`)).slice(3)).toEqual([
    expect.stringMatching(/line 5 looks like a total.*`footer: "TOTAL"`/),
    "t.csv line 6 follows what looks like a total",
  ]);
  for (const more of ["Total Recall,8,9\n", "ham,7,1000.35\n", ",8,9\n"]) {
    expect((await rowsOf(FEES + more)).slice(3)).toMatchObject(
      more.match(/.+/g).map((row) => ({ fee: row.split(",")[2] })),
    );
  }
});

test.each([
  "brand,land,n\nShell,NL,10\nBP,UK,20\nEni,IT,5\nTotal,All,35\n",
  "brand,n,founded\nShell,10,1907\nBP,20,1909\nTotal,30,1924\n",
])("a row with one sum by chance is not passed over: %j", async (content) => {
  expect((await rowsOf(content)).at(-1)).toContain("`total: false` loads it");
});

test.each([
  "brand,n\nShell,10\nBP,20\nTotal,30\n",
  "brand,n\nShell,1001\nBP,2002\nTotal,3003\n",
  "brand,n,fee\nShell,1,10\nBP,2,20\nEni,3,30\nTotal,6,60\n",
  "brand,land,n\nShell,NL,10\nBP,,20\nEni,IT,5\nTotal,,35\n",
])("a last row that adds up but could be a record is rejected until the lock decides: %j", async (content) => {
  const { source } = open(content);
  const input = await inputFor(source);
  const rows = await rowsIn(source, input);
  expect(rows.pop()).toMatch(/looks like a total.*`total: "Total"` passes over it.*`total: false` loads it/);
  input.locked.csv.total = "Total";
  expect(await rowsIn(source, input)).toEqual(rows);
  input.locked.csv.total = false;
  expect(await rowsIn(source, input)).toEqual([...rows, expect.objectContaining({ brand: "Total" })]);
});

test.each(["brand,land,n\nShell,NL,1\nBP,UK,2\nTotal,,3\n", "year,n\n2025,1\n2026,2\nTotal,3\n"])(
  "a small total that is unlike every record is passed over: %j",
  async (content) => {
    expect(await rowsOf(content)).toHaveLength(2);
  },
);

test("a row of empty texts or written nulls is a record", async () => {
  expect(await rowsOf('a,b\n1,2\n"",""\n\\N,\\N\n,""\n', { headerLine: 1 })).toEqual([
    { a: "1", b: "2" },
    { a: "", b: "" },
    { a: "\\N", b: "\\N" },
    { a: null, b: "" },
  ]);
});

test.each(["EUR,-", "NA,-", "(none),-", "A,(D)"])("a first row %j is not taken for units", async (row) => {
  expect(await rowsOf(`code,rate\n${row}\nUSD,1.1\nGBP,0.85\n`)).toHaveLength(3);
});

const NO_SUM = expect.stringContaining("line 5 has the total's label, but is not the sum");

test.each([
  [{ total: "" }, ",9,\n", [NO_SUM], []],
  [{ total: "Total" }, "Total,9,5\n", [NO_SUM], []],
  [{ total: "Total" }, "Total,7,\nPrinted,,\n", [], [/line 5 is its total/, /line 6 is taken for a note/]],
  [{ total: "Total" }, 'Total,7,\n"ham,1,2\n', [expect.stringContaining("line 6 opens a quote")], [/line 5/]],
  [{ total: "Total" }, "", [], [/does not end with the total/]],
  [{ footer: "Mean" }, "Mean,2.3,333.45\n", [], [/line 5 is its footer/]],
])("a later file's last rows are judged again: %j, %j", async (named, more, rejected, notices) => {
  const { source, replace } = open(FEES);
  const input = await inputFor(source);
  Object.assign(input.locked.csv, named);
  replace(FEES + more);
  expect((await source.inspect(input)).notices).toEqual(notices.map((notice) => expect.stringMatching(notice)));
  for (const rowsEach of [1, 100])
    expect(await rowsIn(source, input, rowsEach)).toEqual([...(await rowsOf(FEES)), ...rejected]);
});

const SALES = "land,item,n\nNO,tea,1\nNO,egg,2\n@NO 3\nSE,jam,4\n@SE 4\nDK,Total Recall,5\nDK,ham,6\n@DK 11\n";
const sales = (subtotal) => SALES.replace(/@(\w+) (\d+)\n/g, subtotal);

test.each([
  [sales("$1 Total,,$2\n"), "4, 6, 9"],
  [`${sales("Subtotal,,$2\n\n")}Grand Total,,18\nPrinted today,,\n`, "4, 7, 11"],
  [sales("Total,,$2\n"), "4, 6, 9"],
  [`${sales(",  Sub-total:,$2\n")},,18\n`, "4, 6, 9"],
  [`${sales("$1,Subtotal,$2\n")}Total,,18\n`, "4, 6, 9"],
  [`${sales(",Total $1,$2\n").replace("DK", "North Total,,7\nDK")}South Total,,11\nTotal,,18\n`, "4, 6, 7, 10, 11"],
])("subtotals that add up are passed over, and named: %j", async (content, lines) => {
  const { source } = open(content);
  const input = await inputFor(source);
  const { notices } = await source.inspect(input);
  expect(notices).toContain(`t.csv lines ${lines} are subtotals, and are not read`);
  for (const rowsEach of [1, 100]) expect(await rowsIn(source, input, rowsEach)).toEqual(await rowsOf(sales("")));
});

test("a subtotal that does not add up is rejected, and a file that gains subtotals is refused until the lock decides", async () => {
  const content = sales("$1 Total,,$2\n");
  const rows = await rowsOf(content.replace("NO Total,,3", "NO Total,,9"));
  expect(rows.splice(2, 1)).toEqual([expect.stringContaining("line 4 looks like the file's subtotals")]);
  expect(rows).toEqual(await rowsOf(sales("")));

  const { source, replace } = open(sales(""));
  const input = await inputFor(source);
  replace(content);
  await expect(rowsIn(source, input)).rejects.toThrow("line 4 is a subtotal");
  input.locked.csv.subtotals = false;
  expect(await rowsIn(source, input)).toHaveLength(8);
  input.locked.csv.subtotals = true;
  replace(sales("$1 Total,,99\n"));
  expect((await rowsIn(source, input)).filter((row) => row.n === "99")).toEqual([]);
});

test("a subtotal may be off by the rounding of its rows", async () => {
  expect(await rowsOf("item,fee\na,0.33\nb,0.33\nc,0.33\nSubtotal,1.00\nd,2.00\n")).toHaveLength(4);
});

test.each([
  "Up,1\nTron,2\nTotal Recall,3\nJaws,4\n",
  "Shell,5\nTotal,5\nBP,4\n",
  "Shell,10\nBP,20\nTotal,30\nEni,5\nEsso,7\n",
  "Shell,1\nBP,2\nTotal,3\nBP,4\nTotal,9\nBP,1\nTotal,7\nEsso,2\n",
])("a record that is a sum by chance is no subtotal: %j", async (rows) => {
  expect(await rowsOf(`name,n\n${rows}`)).toMatchObject(rows.match(/^[^,\n]+/gm).map((name) => ({ name })));
});

test.each([
  "shop,n\nAldi,4\nLidl,6\nTotal Wine,10\nShell,2\nBP,3\nTotal Energies,5\nEni,9\n",
  "shop,n\nAldi,4\nLidl,6\nSpar,7\nTotal Wine,17\n",
  "shop,land,n\nAldi,DE,4\nLidl,DE,6\nSpar,NL,7\nTotal Wine,US,17\n",
  "brand,land,n\nShell,NL,10\nBP,UK,20\nTotal,FR,30\n",
  "paid,n\nCash,5\nCard,6\nLump sum,11\nCheque,1\nWire,2\nLump sum,3\nCash,9\n",
  "game,fee\nGo,5.00\nChess,7.00\nGrand Total,12.00\nLudo,3.00\n",
  "game,kind,fee\nGo,board,5.00\nChess,board,7.00\nGrand Total,cards,19.99\n",
  "coupon,uses\nA,1\nB,1\nC,1\n,3\n",
  `${FEES},7,2.50\n`,
  "bill,kind,fee\nA,Item,1\nA,Item,2\nA,Subtotal,3\nB,Item,5\nB,Item,6\nB,Subtotal,11\n",
  "kind,bill,fee,tax\nItem,70,10,1\nItem,70,20,2\nSubtotal,70,30,3\nItem,71,50,5\nItem,71,60,6\nSubtotal,71,110,11\n",
])("records that look like totals are all loaded: %j", async (content) => {
  const rows = await rowsOf(content);
  expect(rows.map((row) => Object.values(row).join())).toEqual(content.trim().split("\n").slice(1));
});

test.each([
  ["Total Care,4\nSoap,1\nSubtotal,9\nMop,2\nSubtotal,2\nTotal,11\n", ["Paste", "Total Care", "Soap", "Mop"]],
  ["Paste Total,4\nSoap,1\nSubtotal,9\nMop,2\nSubtotal,2\n", ["Paste", "Paste Total", "Soap", "Mop"]],
  ["Soap,1\nSubtotal,5\nTotal Wine,3\nTotal,8\n", ["Paste", "Soap", "Total Wine"]],
  ["Soap,1\nQ1 Total,5\nMop,2\nRag,1\nQ2 Total,3\n", ["Paste", "Soap", "Mop", "Rag"]],
  ["Total Care,4\nSoap,1\n", ["Paste", expect.stringContaining("`subtotals: false`"), "Soap"]],
])("a later report loses no record that is named like a subtotal: %j", async (more, items) => {
  const { source, replace } = open("item,n\na,1\nb,2\nSubtotal,3\nc,4\nSubtotal,4\nTotal,7\n");
  const input = await inputFor(source);
  replace(`item,n\nPaste,4\n${more}`);
  expect((await rowsIn(source, input)).map((row) => row.item ?? row)).toEqual(items);
});

test("a subtotal may have the name of a heading, and a long sum needs no label", async () => {
  const costs = "item,n\nIncome,\nFees,5\nRent,2\nTotal Income,7\nCosts,\nTax,1\nPay,3\nTotal for Costs:,4\nNet,3\n";
  expect((await rowsOf(costs)).map(({ item }) => item).join()).toBe("Income,Fees,Rent,Costs,Tax,Pay,Net");
  expect(await rowsOf("item,fee\na,10.25\nb,3.10\nc,4.02\n,17.37\n")).toHaveLength(3);
});

test.each([
  ["n\n\n1\n\n\n2\n", [null, "1", null, null, "2"]],
  ["\n1\n\n2\n", [null, "1", null, "2"]],
  ["\nn\r\n1\r\n\r\n2\r\n\r\n \r\n", ["1", null, "2"]],
  ["n\r\r\n1\r\r\n2\r\r\n", ["1", "2"]],
])("in a file of one column, a blank line above a row is a null: %j", async (content, values) => {
  for (const rowsEach of [1, 2, 100])
    expect((await rowsOf(content, {}, rowsEach)).flatMap(Object.values)).toEqual(values);
});

test.each([
  ["n\n1\n2\n\n", [/blank from line 4 on/]],
  ["a,n\nx,1\n\ny,2\n\n", []],
  ["n\n\n1\n\n2\n\n3\n", [/blank on every other line/]],
  ["n\n\n1\n\n2\n\n3\n4\n", []],
  ["a,n\nx,1\n,\ny,2\n,\n", [/only separators on lines 3, 5/]],
  ["Title,\n,\na,n\nx,1\ny,2\n", []],
  ["id,n\n1,1\n,\n2,2\n", []],
  ["a,n\nx,1234\ny,12", []],
  ["a,n\nx,1234\nx,2345\nx,3456\ny,12", [/may be cut short: line 5 has a shorter last value/]],
  ['a,n\nx,1234\nx,2345\nx,3456\ny,"12"', []],
  [`n,is_latest\n${"1,FALSE\n".repeat(30)}2,TRUE`, [/may be cut short: line 32 has a shorter last value/]],
  [`a,n\nx,7\n${"x,1234\n".repeat(30)}y,12`, []],
  [`a,b,n\n${"x,y,1234\n".repeat(30)}Printed today,,`, []],
  [Buffer.from("a,n\nx,1\n", "utf16le"), [], { encoding: "utf-16le" }],
])("a run names an end that may hide rows or a part of one: %#", async (content, notices, options) => {
  const { source } = open(content, options);
  expect((await source.inspect(await inputFor(source))).notices).toEqual(
    notices.map((notice) => expect.stringMatching(notice)),
  );
});

test("a total that no longer ends its file is not loaded as a row", async () => {
  const { source, replace } = open(`${FEES}Total,7,\n`);
  const input = await inputFor(source);
  replace(`${FEES}Total,7,\nham,1,2\n`);
  await expect(source.inspect(input)).rejects.toThrow("line 5 is the total of the rows above it, but more than notes");
});

test.each([
  [["3", "1", "2"], true],
  [["5000000000", "9", "-4", "x"], true],
  [["3", "1", " 3"], false],
  [["0", "-0"], false],
  [["1", "70000", "2", "70000"], false],
  [["a", "A"], false],
])("the keys %j are known to be distinct: %s", async (ids, distinctKeys) => {
  const { source } = open(`id,s\n${ids.map((id) => `${id},x\n`).join("")}`, { headerLine: 1 });
  const input = { ...(await inputFor(source)), key: ["id"] };
  expect(await source.inspect(input)).toMatchObject({ distinctKeys });
});

test("the partitions of a file that was inspected hold each row once", async () => {
  const rows = Array.from({ length: 21_000 }, (_, id) => (id % 5000 === 0 ? `${id}\n` : `${id},"a\nb"\n`));
  const { source } = open(`id,s\n${rows.join("")}`);
  const input = await inputFor(source);
  await source.mark(input);
  await source.inspect(input);
  const { ranges } = await source.partition(input, 10_000);
  const ids = [];
  for (const range of ranges) {
    for await (const batch of source.read(input, { kind: "range", range }, READ))
      ids.push(...(await batch.sourceIds()));
  }
  expect(ranges).toHaveLength(3);
  expect(ids.join()).toBe(rows.map((_, id) => `["${id}"]`).join());
});

test.each([
  ["Oslo,Norway\nRome,Italy\n", "line 1 is taken for its header"],
  ["A1,5\n2,6\n3,7\n", "line 1 is taken for its header"],
  ["item,fee\ntea,1\negg,2\n,3\n", "line 4 may be a total"],
  ["item,fee\ntea,1\nTotal fees,2\nPrinted today,\n", "line 3 may be a total"],
  [`${FEES}Total,8,9\nRows,3,\n`, "line 5 may be a subtotal"],
  ["item,n\na,4\nb,6\nc,7\n,17\n", '`total: ""` passes over it'],
  ["a:b\n1:2\n", "it is read as one column"],
  ["n\n1\n\n2\n", "such as line 3, is a row whose one value is null"],
  ["n\n1\n2\n\n", "blank from line 4 on"],
  [`${FEES}Итого,7,1000.35\n`, "line 5 may be a total"],
  [
    FEES.replace("\n", "\nWare,Gewicht,Preis\n"),
    "line 2 has words above numbers or the like, as units do, and will be",
  ],
  ["item,fee\ntea,free\negg,2\njam,3\n", "line 2 has words above numbers or the like, as units do, and is loaded"],
  ["a,n\nx,1\n,\ny,2\n", "it has only separators on line 3"],
  [`${FEES}ham,1,12`, "it may be cut short: line 5"],
  ["item,sold on\ntea,46112\n", "count of days"],
  ["name,taken\nLi,46112.5\nJo,46024.25\nAl,45990\n", "count of days"],
  ['k,ids\na,"1,2"\nb,"3,4"\n', "If it holds lists or codes"],
  ["k,v\na,1.200.000\nb,1.100\n", "numbers such as 1.234,5"],
  ["name,joined\nLi,46112\n", "count of days"],
  ["item,fee\n----,---\ntea,1\n", "line 2 only underlines the header"],
  ['\ufeff"a","b"\nx,1\n\ufeff"a","b"\ny,2\n', "line 3 repeats the header"],
])("a line that may not be what it is read as is named: %j", async (content, remark) => {
  const { remarks } = await open(content).source.survey({});
  expect(remarks.map(({ reason }) => reason)).toContainEqual(expect.stringContaining(remark));
});
