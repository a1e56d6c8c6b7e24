import { expect, test } from "vitest";
import { connectors } from "../../runtime/sources/registry.js";
import { SHOP } from "../../test/support/shop-plan.js";
import { compile } from "../compile.js";

const TOO_LARGE = Array.from({ length: 500 }, (_, nth) => `int(state || '${"x".repeat(60)}${nth}') > 0`).join(" or ");

test.each([
  ["state", []],
  ["no_such_field", ["flows[a].to.a.columns.value"]],
])("a flow that is too large is refused, beside one that maps %s", (other, otherErrors) => {
  const flow = (name, value) =>
    `  - {name: ${name}, from: docs.orders, sink: warehouse, to: {${name}: {columns: {value: "${value}"}}}}\n`;
  const project = { ...SHOP, "flows/main.yaml": `flows:\n${flow("a", other)}${flow("b", TOO_LARGE)}` };
  const { diagnostics, files } = compile(new Map(Object.entries(project)), { connectors: connectors() });
  const errors = diagnostics.filter(({ severity }) => severity === "error");
  expect(errors.map(({ path }) => path)).toEqual([...otherErrors, "flows[b].to.b.columns.value"]);
  expect(errors.at(-1).message).toContain("over 8 MiB");
  expect(files.size).toBe(0);
});
