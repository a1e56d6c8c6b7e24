import { expect, test } from "vitest";
import { tallyLines } from "./tally-lines.js";

test("a join has one line, and what never happened has none", () => {
  const tallies = [
    ["matched", null, "l", 1200],
    ["unmatched", null, "l", 0],
    ["untaken", null, "l", 1],
    ["unmatched", "crates", "grower", 4],
    ["nulled", "crates", "shed", 2],
    ["nulled", "crates", "van", 0],
    ["dropped", "crates", "orchard", 1],
    ["dropped below", "apples", "crates.orchard", 30],
    ["let go", "crates", "kilos: try(int(kilos))", 3],
    ["let go", "crates", "day: try(date(day))", 0],
  ].map(([kind, target, subject, count]) => ({ kind, target, subject, count }));
  expect(tallyLines({ tallies })).toEqual([
    "join l: 1,200 matched, 0 unmatched, 1 joined record that nothing took",
    "join grower of crates: 0 matched, 4 unmatched",
    "crates.shed: 2 values set to null, since no row has that key",
    "crates.orchard: 1 row dropped, since no row has that key",
    "apples: 30 rows dropped with the rows that crates.orchard dropped",
    "crates.kilos: try(int(kilos)): 3 values let go as null",
  ]);
});
