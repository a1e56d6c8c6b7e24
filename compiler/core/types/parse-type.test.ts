import { expect, test } from "vitest";
import { formatType } from "./format-type.js";
import { parseCastType, parseType } from "./parse-type.js";
import { postgresType } from "./postgres-type.js";

test.each([
  ["int8", "smallint"],
  ["uint16", "integer"],
  ["uint32", "bigint"],
  ["uint64", "numeric(20,0)"],
  ["float32", "real"],
  ["decimal(12,2)", "numeric(12,2)"],
  ["timestamp", "timestamp"],
  ["timestamp(Europe/Oslo)", "timestamptz"],
  ["list(utf8)", "text[]"],
  ["list(json)", "jsonb"],
  ["list(list(bool))", "jsonb"],
  ["native(time(3) with time zone)", "time(3) with time zone"],
  ['native(public."My Type"[])', 'public."My Type"[]'],
  ["native(geometry(Point, 4326))", "geometry(Point, 4326)"],
])("%s is %s in Postgres", (text, postgres) => {
  expect(formatType(parseType(text))).toBe(text);
  expect(postgresType(parseType(text))).toBe(postgres);
});

test.each([
  ["varchar(45)", "write `varchar`, or `native(varchar(45))`"],
  ["timestamp(3) with time zone", "write `timestamp with time zone`"],
  ["numeric(12", "YAML splits at a comma"],
  ["decimal(12", "YAML splits at a comma"],
  ["decimal(2,3)", "a scale from 0 to the precision"],
  ["timestamp(Mars/Olympus)", "not a time zone"],
  ["list(nope)", "unknown type `nope`"],
  ["native(int primary key)", "not the name of a Postgres type"],
  ["native(int); select (1)", "not the name of a Postgres type"],
])("%s is refused", (text, says) => expect(parseType(text).problem).toContain(says));

test.each([
  ["BIGINT", "int64"],
  ["int8", "int8"],
  ["Numeric (4, 2)", "decimal(4,2)"],
  ["timestamp  with time zone", "timestamp(UTC)"],
  ["text[]", "list(utf8)"],
  ["list(double precision)", "list(float64)"],
])("a cast and `type:` read %s as %s", (text, type) => {
  expect([parseCastType(text), parseType(text)].map(formatType)).toEqual([type, type]);
});
