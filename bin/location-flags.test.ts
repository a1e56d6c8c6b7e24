import { expect, test } from "vitest";
import { Cli } from "./cli.js";
import { locationFlags } from "./location-flags.js";

const flags = (globals, own?) =>
  locationFlags(new Cli({ config: "ferry", format: "text", color: "never", ...globals }), own);

test("a suggested command repeats only what is not the default", () => {
  expect(flags({}, { namespace: "default", taskQueue: "ferryc" })).toBe("");
  expect(flags({ config: "Ada's $cfg" }, { plan: "out" })).toBe(" --plan out --config 'Ada'\\''s $cfg'");
});

test("it repeats all that the config needs in order to compile", () => {
  expect(flags({ steps: "platform", import: new Map([["up", "core/export.json"]]), connector: ["a.js", "b.js"] })).toBe(
    " --steps platform --import up=core/export.json --connector a.js --connector b.js",
  );
});
