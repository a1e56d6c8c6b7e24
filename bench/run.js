// npm run bench -- [WORKLOAD…] [--scale N] [--rounds N] [--growth N]
// Times ferryc in turns with what people would do instead, on servers of its own, and compares the rows of each.
// With --growth, it times ferryc alone, and then once more on N times the records.
import { parseArgs } from "node:util";
import { race } from "./race.js";
import { openStage } from "./stage.js";
import { cluster } from "./workloads/cluster.js";
import { columns } from "./workloads/columns.js";
import { compile } from "./workloads/compile.js";
import { csv } from "./workloads/csv.js";
import { distant } from "./workloads/distant.js";
import { bson, discover, documents, dryRun, json, profile, rejects, upsert, wide } from "./workloads/documents.js";
import { entity } from "./workloads/entity.js";
import { catchUp, followDocuments, largeTransaction } from "./workloads/following.js";
import { mysql } from "./workloads/mysql.js";
import { ids } from "./workloads/references.js";
import { refusals } from "./workloads/refusals.js";
import { merge, tables } from "./workloads/tables.js";

const WORKLOADS = {
  documents,
  rejects,
  discover,
  profile,
  upsert,
  bson,
  json,
  csv,
  wide,
  ids,
  "dry-run": dryRun,
  tables,
  merge,
  mysql,
  columns,
  distant,
  refusals,
  compile,
  entity,
  cluster,
  "catch-up": catchUp,
  "large-transaction": largeTransaction,
  "follow-documents": followDocuments,
};

function refuse(message) {
  console.error(message);
  process.exit(2);
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    scale: { type: "string", default: "1" },
    rounds: { type: "string", default: "3" },
    growth: { type: "string" },
  },
});
const unknown = positionals.find((name) => !Object.hasOwn(WORKLOADS, name));
if (unknown) refuse(`There is no workload \`${unknown}\`. There are: ${Object.keys(WORKLOADS).join(", ")}.`);
for (const [flag, text] of Object.entries(values)) if (!(Number(text) > 0)) refuse(`--${flag} takes a number above 0.`);
const [scale, rounds, growth] = [values.scale, values.rounds, values.growth].map(Number);

const median = (numbers) => numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];
const rounded = (number, digits) => Number(number.toFixed(digits));
const allCpu = ({ cpu }) => Object.values(cpu).reduce((sum, seconds) => sum + seconds, 0);

/** One contender's runs, and how long each took for every second of the run in `ours` beside it. */
function figures(records, runs, ours) {
  const seconds = median(runs.map((run) => run.seconds));
  const cpu = Object.keys(runs[0].cpu).map((who) => [
    `CPU s: ${who}`,
    rounded(median(runs.map((run) => run.cpu[who])), 1),
  ]);
  return {
    seconds: rounded(seconds, 2),
    ratio: rounded(median(runs.map((run, round) => run.seconds / ours[round].seconds)), 2),
    "CPU ratio": rounded(median(runs.map((run, round) => allCpu(run) / allCpu(ours[round]))), 3),
    "records/s": Math.round(records / seconds),
    ...Object.fromEntries(cpu),
    "peak MiB": Math.round(Math.max(...runs.map((run) => run.peakMiB))),
    ...("lagSeconds" in runs[0] && { "longest lag s": rounded(Math.max(...runs.map((run) => run.lagSeconds)), 2) }),
  };
}

async function time(stage, name, size, times, pick = (contenders) => contenders) {
  const workload = await WORKLOADS[name](stage, (count) => Math.round(count * size));
  const picked = { ...workload, contenders: pick(workload.contenders) };
  return { records: workload.records, runs: await race(stage, picked, times).finally(() => workload.close?.()) };
}

async function besidePeers(stage, name) {
  const { records, runs } = await time(stage, name, scale, rounds);
  console.log(`\n${name}: ${records.toLocaleString("en")} records, median of ${rounds}`);
  const ours = runs.get("ferryc");
  console.table(Object.fromEntries([...runs].map(([contender, all]) => [contender, figures(records, all, ours)])));
}

async function besideItself(stage, name) {
  const alone = ({ ferryc }) => ({ ferryc });
  const sizes = [await time(stage, name, scale, rounds, alone), await time(stage, name, scale * growth, 1, alone)];
  const small = sizes[0].runs.get("ferryc");
  const typical = small.map(() => ({
    seconds: median(small.map((run) => run.seconds)),
    cpu: { all: median(small.map(allCpu)) },
  }));
  console.log(`\n${name}: the median of ${rounds}, and one run at ${growth} times the size`);
  const rows = sizes.map(({ records, runs }) => [
    `${records.toLocaleString("en")} records`,
    figures(records, runs.get("ferryc"), typical),
  ]);
  console.table(Object.fromEntries(rows));
}

const stage = await openStage();
try {
  for (const name of positionals.length > 0 ? positionals : Object.keys(WORKLOADS)) {
    await (growth ? besideItself : besidePeers)(stage, name);
  }
} finally {
  await stage.close();
}
