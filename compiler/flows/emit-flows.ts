import type { HelperName } from "#generated/expression-helpers.js";
import type { PlanFlow, PlanFollow } from "../../runtime/plan/index.js";
import type { Config } from "../config/index.js";
import { helperFunctions } from "../core/fragments/index.js";
import { forgetLowered } from "../core/lower/index.js";
import { namer, SqlFile } from "../sql/index.js";
import type { Diagnostic } from "../syntax/diagnostics/index.js";
import { checkLimits } from "./analyse/index.js";
import type { OrderedFlow } from "./flow-order.js";
import { emitPublications } from "./follow/index.js";
import { type Flow, inputsOf, type Target } from "./ir/index.js";
import type { Links } from "./resolve/index.js";
import { FlowFiles, needsContest, type Project, sharedSteps, Tables } from "./lower/index.js";
import { FUNCTIONS_FILE, planFlow } from "./plan-flow.js";
import { tablesLookedIn } from "./written-tables.js";

export interface FlowToEmit extends Pick<OrderedFlow, "after" | "cycle"> {
  readonly flow: Flow;
  /** If it names any target with a schema: the flow as it is for temporary copies. */
  readonly onCopies?: Flow;
}

/** Writes `flows/<name>/*.sql` for each flow, and the steps and functions that they share, unless one is too large. */
export function emitFlows(
  { name: migration, follow, connections }: Pick<Config, "name" | "follow" | "connections">,
  ordered: readonly FlowToEmit[],
  links: ReadonlyMap<string, Links>,
): {
  diagnostics: readonly Diagnostic[];
  flows: readonly PlanFlow[];
  follow?: PlanFollow;
  files: ReadonlyMap<string, string>;
} {
  const flows = ordered.map(({ flow }) => flow);
  const permanent = namer(flows.flatMap(({ targets }) => targets.map(({ config }) => config.name)));
  const shared = sharedSteps(flows.some(needsContest));
  const followedTables = new Set(flows.flatMap(tablesFollowed));
  const referencedTables = new Set(flows.flatMap(({ config }) => tablesLookedIn(config)));
  const targets = new Map(
    flows.flatMap(({ config, targets: own }) =>
      own.map((one) => [`${config.sink.value}.${one.config.table}`, one] as const),
    ),
  );
  const diagnostics: Diagnostic[] = [];
  // One flow at a time is measured and written, so that only its text outlives it.
  const emitted = ordered.flatMap(({ flow, onCopies, after, cycle }) => {
    forgetLowered();
    diagnostics.push(...checkLimits(flow));
    if (diagnostics.length > 0) return [];
    const write = (version: Flow, files: FlowFiles, referenced: Project["referenced"]): PlanFlow =>
      planFlow(new Tables(version, { migration, permanent, referenced }), {
        files,
        shared,
        after,
        cycle,
        connector: connections.find(({ name }) => name === flow.driver.connection)?.connector,
        links,
        followedTables,
        referencedTables,
      });
    const target = (table: string): Target => targets.get(`${flow.config.sink.value}.${table}`) as Target;
    const copy: Project["referenced"] = (table) =>
      target(table).config.relation ? { key: target(table).key, sqlName: table } : target(table);
    const twins = onCopies && new FlowFiles(onCopies);
    if (onCopies && twins) write(onCopies, twins, copy);
    const files = new FlowFiles(flow, twins);
    return { plan: write(flow, files, target), helpers: files.helpers, texts: textsOf(files.all()) };
  });
  if (diagnostics.length > 0 || emitted.length === 0) return { diagnostics, flows: [], files: new Map() };
  const functions = functionsFile(emitted.flatMap(({ helpers }) => [...helpers]));
  const { publications, files: ofSources } = emitPublications(migration, flows);
  const files = new Map([...emitted.flatMap(({ texts }) => texts), ...textsOf([shared.file, functions, ...ofSources])]);
  return { diagnostics, flows: emitted.map(({ plan }) => plan), follow: follow && { ...follow, publications }, files };
}

/** The tables of other flows whose changes this one applies. */
function tablesFollowed(flow: Flow): readonly string[] {
  return inputsOf(flow).flatMap(({ followed, writtenAs }) => (followed ? (writtenAs ?? []) : []));
}

function textsOf(files: readonly SqlFile[]): readonly (readonly [path: string, text: string])[] {
  return files.flatMap((file) => {
    const text = file.text();
    return text === undefined ? [] : [[file.path, text] as const];
  });
}

function functionsFile(helpers: readonly HelperName[]): SqlFile {
  const purpose = "Each gives null where a value has no result; check.sql checks for that.";
  const file = new SqlFile(FUNCTIONS_FILE, "the flows' expressions", purpose);
  for (const { name, definition } of helperFunctions(helpers)) file.add({ name, statements: [definition] });
  return file;
}
