// Each case is an entity and a flow. `values` become documents `{_id: 1, v: …}`, `{_id: 2, v: …}`; `lines` are whole
// documents. `rows` are the target's less its `id`, and `rejected` has a pattern for each dead letter's error.

const decimal = (text) => `{"$numberDecimal":"${text}"}`;
const double = (text) => `{"$numberDouble":"${text}"}`;
const long = (text) => `{"$numberLong":"${text}"}`;
const date = (ms) => `{"$date":${long(ms)}}`;
const sixteen = (subtype) => `{"$binary":{"base64":"ABEiM0RVZneImaq7zN3u/w==","subType":"0${subtype}"}}`;
const lossy = (type) => ({ v: { expr: "v", type, allow_lossy: true } });
const fields = (count, value) => Array.from({ length: count }, (_, n) => `"f${n}":${value}`).join();
const items = (columns, key = ["parent", "n"]) => ({
  unnest: "items",
  key,
  columns: { parent: "$parent.id", n: "$index", ...columns },
});

export const CASES = {
  "a NUL rejects its record only where it is read": {
    lines: ['{"_id":1,"v":"a\\u0000b"}', '{"_id":2,"v":"ok","unread":"a\\u0000b"}'],
    rows: ["ok"],
    rejected: [/v holds a NUL/],
  },
  "half a surrogate pair is rejected, and never replaced": {
    values: ['"\\ud83d"', '"\\ud83d\\ude00"'],
    rows: ["😀"],
    rejected: [/v is not valid UTF-8/],
  },
  "every double is exact": {
    values: [double("NaN"), double("-Infinity"), "-0.0", "5e-324"],
    rows: ["NaN", "-Infinity", "-0", "5e-324"],
  },
  "NaN is no integer": { values: [double("NaN"), "2.0"], columns: lossy("int32"), rows: ["2"], rejected: [/NaN/] },
  "`int` gives the same for the integers of a mixed field, which are staged apart, as for its other values": {
    values: ["-7", long("-9223372036854775808"), "3.0", "-0.0", '"12"', "true", "null", "2.5", '"x"', '"\\u0000"'],
    columns: { n: "int(v)" },
    rows: ["-7", "-9223372036854775808", "3", "0", "12", "1", "∅"],
    rejected: [/v holds a NUL/, /not an int64: 2.5/, /not an int64: "x"/],
  },
  "a mixed field is still whole beside its `int`, with or without NULs": {
    values: ["4", '"5"', '"six"'],
    columns: { v: "v", n: "try(int(v))", text: "without_nul(string(try(int(v))))" },
    rows: ["4|4|4", '"5"|5|5', '"six"|∅|∅'],
  },
  "an amount in cents is checked at the very ends of int64": {
    values: ["92233720368547758.07", "-92233720368547758.08", "92233720368547758.075", "-1E+17", "NaN"].map(decimal),
    columns: { cents: "int(round(v * 100))" },
    rows: ["9223372036854775807", "-9223372036854775808"],
    rejected: Array(3).fill(/not an int64/),
  },
  "NaN in json is tagged": { values: [`{"n":${double("NaN")}}`], rows: ['{"n": {"$numberDouble": "NaN"}}'] },
  "an int64 keeps every digit, inside json too": {
    values: [`{"n":${long("9007199254740993")}}`, '{"n":9007199254740993}'],
    columns: { n: "v.n", v: "v" },
    rows: Array(2).fill('9007199254740993|{"n": 9007199254740993}'),
  },
  "a decimal is exact": {
    values: ["1.10", "1E+6144", "1E-6176", "NaN"].map(decimal),
    rows: ["1.10", `1${"0".repeat(6144)}`, `0.${"0".repeat(6175)}1`, "NaN"],
  },
  "a decimal too large for its column is rejected": {
    values: ["1E+6144", "1.005"].map(decimal),
    columns: lossy("decimal(12,2)"),
    rows: ["1.01"],
    rejected: [/\bv\b/],
  },
  "far dates load, or are rejected and never clamped": {
    values: ["253402300800000", "-62167219200000", "9000000000000000", "9223372036854775807"].map(date),
    rows: ["10000-01-01 00:00:00+00", "0001-01-01 00:00:00+00 BC", "287168-08-24 16:00:00+00"],
    rejected: [/9223372036854775807/],
  },
  "only subtype 4 is a uuid": {
    values: [sixteen(4), sixteen(3)],
    columns: lossy("uuid"),
    rows: ["00112233-4455-6677-8899-aabbccddeeff"],
    rejected: [/\bv\b/],
  },
  "a legacy uuid alone is no uuid either": {
    values: [sixteen(3)],
    columns: lossy("uuid"),
    rows: [],
    rejected: [/\bv\b/],
  },
  "both subtypes are the same bytes": {
    values: [sixteen(4), sixteen(3)],
    columns: lossy("binary"),
    rows: Array(2).fill("\\x00112233445566778899aabbccddeeff"),
  },
  "references and rare types are tagged in json": {
    lines: ['{"_id":1,"ref":{"$ref":"fs.files","$id":7},"least":{"$minKey":1},"at":{"$timestamp":{"t":1,"i":2}}}'],
    columns: { ref: "ref", target: 'ref."$id"', least: "least", at: "at" },
    rows: ['{"$id": 7, "$ref": "fs.files"}|7|{"$minKey": 1}|{"$timestamp": {"i": 2, "t": 1}}'],
  },
  "int takes any whole number and nothing else": {
    values: ["3", long("3"), "3.0", "3.5", '"many"'],
    columns: { v: "int(v)" },
    rows: ["3", "3", "3"],
    rejected: [/3\.5/, /many/],
  },
  "text is unchanged": {
    values: ['"\\t\\r\\n\\\\"', '"\\\\N"', '"\\\\."', '""'],
    rows: ["\t\r\n\\", "\\N", "\\.", ""],
  },
  "a list keeps NULL apart from null": { values: ['["a,b","NULL",null]'], rows: ['{"a,b","NULL",NULL}'] },
  "a bad array or element rejects the whole record": {
    lines: [
      '{"_id":1,"items":{"sku":1}}',
      '{"_id":2,"items":[{"sku":1},{"sku":"x"}]}',
      '{"_id":3,"items":[{"sku":4}]}',
    ],
    columns: { v: "_id" },
    child: items({ sku: "int(sku)" }),
    rows: ["3", "3|0|4"],
    rejected: [/items/, /items\[1\]\.sku/],
  },
  "long field names are readable and do not collide": {
    lines: [`{"_id":1,"${"é".repeat(40)}a":1,"${"é".repeat(40)}b":2}`],
    columns: { a: `"${"é".repeat(40)}a"`, b: `"${"é".repeat(40)}b"` },
    rows: ["1|2"],
  },
  "names are never folded or merged": {
    lines: ['{"_id":1,"Tier":1,"tier":2,"a-b":3,"a_b":4,"_record":5,"_unfit":6,"xmin":7}'],
    columns: { a: "Tier", b: "tier", c: '"a-b"', d: "a_b", e: "_record", f: "_unfit", g: "xmin" },
    rows: ["1|2|3|4|5|6|7"],
  },
  "a name with a dot is not a path, in a wide document too": {
    lines: [`{"_id":1,"a.b":1,"a":{"b":2},"$p":3,"pad":"${"x".repeat(4000)}"}`],
    columns: { dotted: '"a.b"', path: "a.b", dollar: '"$p"' },
    rows: ["1|2|3"],
  },
  "an entity and its columns keep their odd names": {
    entity: "log.2031",
    lines: ['{"_id":1,"select":1,"q\\"x":2}'],
    columns: { select: "select", 'q"x': '"q""x"' },
    rows: ["1|2"],
  },
  "a few fields of thousands are read": {
    lines: [`{"_id":1,${fields(5000, 7)}}`],
    columns: { a: "f0", b: "f2500", c: "f4999" },
    rows: ["7|7|7"],
  },
  "a row larger than a page is rejected": {
    lines: [`{"_id":1,${fields(1200, long("9007199254740993"))}}`, '{"_id":2}'],
    columns: { "*": "*" },
    rows: [`2${"|∅".repeat(1200)}`],
    rejected: [/too big/],
  },
  "keys of every type are read once": {
    lines: [
      "1",
      "2.5",
      double("NaN"),
      '"k"',
      '{"$oid":"700000000000000000000001"}',
      date(5),
      sixteen(4),
      '{"a":1}',
      "null",
    ].map((id, n) => `{"_id":${id},"n":${n}}`),
    columns: { id: "n", n: "n" },
    rows: "012345678".split(""),
  },
  "two keys that become one leave one record whole": {
    lines: ['{"_id":7,"items":[1]}', '{"_id":8}', '{"_id":"7","items":[1]}'],
    columns: { id: "string(_id)", v: "string(_id)" },
    child: items({}),
    rows: ["7", "8", "7|0"],
    rejected: [/key/],
  },
  "two elements with one key reject their record": {
    lines: ['{"_id":1,"items":["a","a"]}', '{"_id":2,"items":["a"]}'],
    columns: { v: "_id" },
    child: items({ tag: "$item" }, ["parent", "tag"]),
    rows: ["2", "2|0|a"],
    rejected: [/key/],
  },
  "an empty entity gives an empty table": { lines: [], rows: [] },
};
