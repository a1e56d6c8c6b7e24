import { measure } from "./measure.js";

/**
 * Runs a workload's contenders in turns, and gives each one's measurements by name.
 *
 * A workload has the number of `records`, its `contenders` by name with ferryc first, and perhaps the `tables` that
 * they all fill alike and `servers` of its own to measure. A contender is a `command`; it may do something untimed
 * `before`, or write `otherRows`.
 */
export async function race(stage, { contenders, tables = [], servers }, rounds) {
  const runs = new Map(Object.keys(contenders).map((name) => [name, []]));
  const digests = new Map();
  for (let round = 0; round < rounds; round += 1) {
    for (const [name, { command, before, otherRows }] of Object.entries(contenders)) {
      stage.emptyWarehouse();
      await before?.();
      stage.sql("warehouse", "CHECKPOINT");
      runs.get(name).push(await measure(command, stage.env, { ...stage.servers, ...servers }));
      if (!otherRows && runs.size > 1) digests.set(stage.digest(tables), name);
    }
  }
  if (digests.size > 1) throw new Error(`These wrote different rows: ${[...digests.values()].join(", ")}`);
  return runs;
}
