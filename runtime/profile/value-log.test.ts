import { expect, test } from "vitest";
import { Comparison, compareValues } from "./compare-values.js";
import { Scalar } from "./scalar.js";
import { SpillFile } from "./spill-file.js";
import { ValueLog } from "./value-log.js";

test("counts are exact when values spill to disk, and partitions are too large to count at once", async () => {
  const file = await SpillFile.open();
  const log = new ValueLog(file, { blockBytes: 512, valuesAtOnce: 8 });
  const [keys, referrers] = [log.newColumn(), log.newColumn()];
  const scalar = new Scalar();
  const add = (column, text) => {
    scalar.setText(Buffer.from(text));
    log.add(column, scalar);
  };
  const name = (nth) => (nth % 1000 === 1 ? `${"long ".repeat(60)}${nth}` : `nøkkel ${nth}`);
  for (let nth = 0; nth < 6000; nth += 1) add(keys, name(nth));
  for (let nth = 0; nth < 21_000; nth += 1) add(referrers, name(nth % 7000));
  for (let nth = 0; nth < 7000; nth += 100) add(referrers, ` NØKKEL\u00a0${nth}`);
  // More spellings of one word than are counted at once, which no bit of their hash tells apart.
  for (let spaces = 0; spaces < 40; spaces += 1) add(referrers, `word${" ".repeat(spaces)}`);

  const comparisons = [new Comparison(true), new Comparison(false)];
  await compareValues(log, comparisons, async () => {});
  await file.close();

  expect(comparisons[keys]).toMatchObject({ distinct: 6000, duplicates: 0, variants: 0 });
  expect(comparisons[referrers]).toMatchObject({ distinct: 7110, duplicates: 14_000, variants: 70 + 39 });
  expect(comparisons[referrers].matches.get(keys)).toEqual({ count: 18_000, distinct: 6000 });
});
