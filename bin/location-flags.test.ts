import { expect, test } from "vitest";
import { Cli } from "./cli.js";
import { locationFlags, withLocationFlags } from "./location-flags.js";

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

test("each command of a message gets only the flags that it takes", () => {
  const cli = new Cli({ config: "shop", format: "text", color: "never" });
  const message = "`ferryc follow`, `ferryc follow --abandon`, `ferryc cutover`, `ferryc discover`";
  expect(withLocationFlags(message, cli, { plan: "out", temporal: "t:7233" }).split(", ")).toEqual([
    "`ferryc follow --plan out --temporal t:7233 --config shop`",
    "`ferryc follow --abandon --plan out --config shop`",
    "`ferryc cutover --plan out --config shop`",
    "`ferryc discover --config shop`",
  ]);
});
