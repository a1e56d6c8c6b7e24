import { BSON } from "bson";
import fc from "fast-check";
import { expect, test } from "vitest";
import { anyDocument, nested, serialize } from "../../../test/support/documents.js";
import { DocumentError } from "../bson/bson.js";
import { checkDocument } from "../bson/check-document.js";
import { parseExtendedJson } from "./parse-extended-json.js";

const parse = (text) => parseExtendedJson(Buffer.from(text));
const canonical = (document, indent = 0) => BSON.EJSON.stringify(document, undefined, indent, { relaxed: false });

test("canonical text gives the bytes that the bson library writes", () => {
  fc.assert(
    fc.property(anyDocument, fc.constantFrom(0, 2), (document, indent) => {
      expect(parse(canonical(document, indent)).toString("hex")).toBe(serialize(document).toString("hex"));
    }),
    { seed: 11, numRuns: 1000 },
  );
});

test("mutated text gives a well-formed document or a DocumentError", () => {
  const edit = fc.tuple(fc.nat(), fc.constantFrom(...'{}[]",:\\$-.e0u '.split("")));
  fc.assert(
    fc.property(anyDocument, edit, (document, [at, character]) => {
      const text = Buffer.from(canonical(document));
      text.write(character, at % text.length);
      let bytes;
      try {
        bytes = parseExtendedJson(text);
      } catch (error) {
        return error instanceof DocumentError;
      }
      checkDocument(bytes, 0, bytes.length);
      return true;
    }),
    { seed: 12, numRuns: 3000 },
  );
});

test.each([
  ["3", new BSON.Int32(3)],
  ["-0", new BSON.Int32(0)],
  ["3.0", new BSON.Double(3)],
  ["1e3", new BSON.Double(1000)],
  ["0.30000000000000004", new BSON.Double(0.30000000000000004)],
  ["19.989999999999998437", new BSON.Double(19.99)],
  ["-1500000000000000000000.0", new BSON.Double(-1.5e21)],
  ["12345678901234567.89", BSON.Decimal128.fromString("12345678901234567.89")],
  ["-2147483649", BSON.Long.fromString("-2147483649")],
  ["9007199254740993", BSON.Long.fromString("9007199254740993")],
  ["100000000000000000000", new BSON.Double(1e20)],
  ["9223372036854775809", BSON.Decimal128.fromString("9223372036854775809")],
  ['{"$numberDecimal":"1E+6144"}', BSON.Decimal128.fromString("1E+6144")],
  ['{"$numberDecimal":"10E-6177"}', BSON.Decimal128.fromString("1E-6176")],
  ['{"$date":"0033-01-02 03:04:05.678000-0130"}', new Date("0033-01-02T04:34:05.678Z")],
  ['{"$date":-1000}', new Date(-1000)],
  ['{"$date":"2020-01-01T00:00:00.5+0100"}', new Date("2019-12-31T23:00:00.500Z")],
  ['{"$binary":"AAE=","$type":"80"}', new BSON.Binary(Buffer.from([0, 1]), 0x80)],
  ['{"$uuid":"00112233-4455-6677-8899-aabbccddeeff"}', new BSON.UUID("00112233-4455-6677-8899-aabbccddeeff")],
  [
    '{"$ref":"fs.files","$id":7}',
    new Map([
      ["$ref", "fs.files"],
      ["$id", 7],
    ]),
  ],
  ['"\\ud83d\\ude00\\u00e9\\/"', "😀é/"],
])("%s has the type and value that it spells", (text, value) => {
  expect(parse(`{"v":${text}}`)).toEqual(serialize({ v: value }));
});

test.each([
  ['{"a":1', "expected `,` or `}`, but it ends there"],
  ['{"a":1,}', "name in double quotes"],
  ["{a:1}", "name in double quotes"],
  ['{"a":NaN}', /^expected a value$/],
  ['{"a":01}', "a number"],
  ['{"a":1e999}', "a number that a double can hold"],
  ['{"a":"\\x"}', "an escape"],
  ['{"a":"tab\t"}', "a closing quote"],
  ["[1]", "a document"],
  ["{} x", "a new line"],
  ["{}\r{}", "a CR alone ends no line"],
  ['{"a":{"$oid":"70"}}', "24 hex digits"],
  ['{"a":{"$oid":"700000000000000000000001","b":1}}', "stand alone"],
  ['{"a":{"$date":"2021-02-30T00:00:00Z"}}', "ISO 8601"],
  ['{"a":{"$date":"2021-02-03T00:00:00"}}', "its offset"],
  ['{"a":{"$numberLong":"9223372036854775808"}}', "int64"],
  ['{"a":{"$numberDecimal":"1E-6177"}}', "decimal"],
  ['{"a":{"$binary":{"base64":"A?==","subType":"00"}}}', "base64"],
])("%s is malformed", (text, reason) => {
  expect(() => parse(text)).toThrow(reason);
});

test("nesting stops at 200, and size at 16 MiB", () => {
  expect(parse(nested(200).replace("1", '{"$date":{"$numberLong":"1"}}'))).toHaveLength(199 * 8 + 16);
  expect(() => parse(nested(201))).toThrow("nesting");
  expect(() => parse(nested(100_000))).toThrow("nesting");
  expect(() => parse(`{"a":"${"x".repeat(16 * 1024 * 1024)}"}`)).toThrow("16 MiB");
});
