// npm run bench -- [WORKLOAD…] [--scale N] [--rounds N]
// Times ferryc in turns with what people would do instead, on servers of its own, and compares the rows of each.
import { parseArgs } from "node:util";
import { measure } from "./measure.js";
import { openStage } from "./stage.js";
import { cluster } from "./workloads/cluster.js";
import { compile } from "./workloads/compile.js";
import { bson, discover, documents, json, rejects, upsert, wide } from "./workloads/documents.js";
import { entity } from "./workloads/entity.js";
import { merge, tables } from "./workloads/tables.js";

const WORKLOADS = { documents, rejects, discover, upsert, bson, json, wide, tables, merge, compile, entity, cluster };

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { scale: { type: "string", default: "1" }, rounds: { type: "string", default: "3" } },
});
const unknown = positionals.find((name) => !Object.hasOwn(WORKLOADS, name));
if (unknown) {
  console.error(`There is no workload \`${unknown}\`. There are: ${Object.keys(WORKLOADS).join(", ")}.`);
  process.exit(2);
}

const median = (numbers) => numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];

/**
 * A workload gives the number of `records`, its `contenders` by name with ferryc first, and perhaps the `tables` that
 * they all fill alike and `servers` of its own to measure. A contender is a `command`; it may do something untimed
 * `before`, or write `otherRows`.
 */
async function race(stage, { contenders, tables: compared = [], servers }) {
  const runs = new Map(Object.keys(contenders).map((name) => [name, []]));
  const digests = new Map();
  for (let round = 0; round < Number(values.rounds); round += 1) {
    for (const [name, { command, before, otherRows }] of Object.entries(contenders)) {
      stage.emptyWarehouse();
      await before?.();
      stage.sql("warehouse", "CHECKPOINT");
      runs.get(name).push(await measure(command, stage.env, { ...stage.servers, ...servers }));
      if (!otherRows) digests.set(stage.digest(compared), name);
    }
  }
  if (digests.size > 1) throw new Error(`These wrote different rows: ${[...digests.values()].join(", ")}`);
  return runs;
}

const stage = await openStage();
try {
  for (const name of positionals.length > 0 ? positionals : Object.keys(WORKLOADS)) {
    const workload = await WORKLOADS[name](stage, (count) => Math.round(count * Number(values.scale)));
    const runs = await race(stage, workload).finally(() => workload.close?.());
    const [ours] = runs.values();
    console.log(`\n${name}: ${workload.records.toLocaleString("en")} records, median of ${values.rounds}`);
    console.table(
      Object.fromEntries(
        [...runs].map(([contender, all]) => {
          const seconds = median(all.map((run) => run.seconds));
          const row = {
            seconds: Number(seconds.toFixed(2)),
            "times ferryc's": Number(median(all.map((run, round) => run.seconds / ours[round].seconds)).toFixed(2)),
            "records/s": Math.round(workload.records / seconds),
            ...Object.fromEntries(
              Object.keys(all[0].cpu).map((who) => [
                `CPU s: ${who}`,
                Number(median(all.map((run) => run.cpu[who])).toFixed(1)),
              ]),
            ),
            "peak MiB": Math.round(Math.max(...all.map((run) => run.peakMiB))),
          };
          return [contender, row];
        }),
      ),
    );
  }
} finally {
  await stage.close();
}
