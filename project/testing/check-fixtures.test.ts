import { expect, test } from "vitest";
import { parseType } from "../../compiler/core/types/index.js";
import { checkFixtures } from "./check-fixtures.js";

test("a list that is written as one text, as MySQL prints a set, is asked for as an array", () => {
  const schema = { fields: [{ name: "tags", type: parseType("list(utf8)") }] };
  const entities = new Map([["shop.hats", { name: "shop.hats", shape: "rows", schema, required: new Set() }]]);
  const helpFor = (tags) => {
    const line = { text: JSON.stringify({ tags }), path: "tests[one]", span: { file: "hats.json", start: 0, end: 1 } };
    return checkFixtures({ fixtures: new Map([["shop.hats", [line]]]) }, entities).map(({ help }) => help);
  };
  expect(helpFor("wool,red")).toEqual(['write an array, such as ["a", "b"]']);
  expect([["wool", "red"], null, "{wool,red}", { $text: "{wool,red}" }].flatMap(helpFor)).toEqual([]);
});
