import { measure } from "./measure.js";

/**
 * Runs a workload's contenders in turns, and gives each one's measurements by name.
 *
 * A workload has the number of `records`, its `contenders` by name with ferryc first, and perhaps the `tables` that
 * they all fill alike and `servers` of its own to measure. A contender is a `command`; it may do something untimed
 * `before` and `after`, or write `otherRows`. `after` may give more figures. A command that does not end by itself has
 * the `until` of `measure`.
 */
export async function race(stage, { contenders, tables = [], servers }, rounds) {
  const runs = new Map(Object.keys(contenders).map((name) => [name, []]));
  const digests = new Map();
  for (let round = 0; round < rounds; round += 1) {
    for (const [name, contender] of Object.entries(contenders)) {
      const { before, after, otherRows } = contender;
      stage.emptyWarehouse();
      await before?.();
      stage.sql("warehouse", "CHECKPOINT");
      const measured = await measure(contender, stage.env, { ...stage.servers, ...servers });
      runs.get(name).push({ ...measured, ...(await after?.()) });
      if (!otherRows && runs.size > 1) digests.set(stage.digest(tables), name);
    }
  }
  if (digests.size > 1) throw new Error(`These wrote different rows: ${[...digests.values()].join(", ")}`);
  return runs;
}
