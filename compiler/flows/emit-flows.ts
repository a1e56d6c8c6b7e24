import type { HelperName } from "#generated/expression-helpers.js";
import type { PlanFlow, PlanFollow } from "../../runtime/plan/index.js";
import type { Config } from "../config/index.js";
import { helperFunctions } from "../core/fragments/index.js";
import { forgetLowered } from "../core/lower/index.js";
import { namer, SqlFile } from "../sql/index.js";
import type { Diagnostic } from "../syntax/diagnostics/index.js";
import { checkLimits } from "./analyse/index.js";
import { emitPublications } from "./follow/index.js";
import { type Flow, type Target } from "./ir/index.js";
import type { ForeignKey } from "./resolve/index.js";
import { FlowFiles, Tables } from "./lower/index.js";
import { needsContest } from "./lower/key-steps.js";
import { FUNCTIONS_FILE, planFlow } from "./plan-flow.js";
import { sharedSteps } from "./lower/shared-steps.js";

/** Writes `flows/<name>/*.sql` for each flow, and the steps and functions that they share, unless one is too large. */
export function emitFlows(
  { name: migration, follow }: Pick<Config, "name" | "follow">,
  ordered: readonly { readonly flow: Flow; readonly after: PlanFlow["after"] }[],
  foreignKeys: ReadonlyMap<Target, readonly ForeignKey[]>,
): {
  diagnostics: readonly Diagnostic[];
  flows: readonly PlanFlow[];
  follow?: PlanFollow;
  files: ReadonlyMap<string, string>;
} {
  const permanent = namer(ordered.flatMap(({ flow }) => flow.targets.map(({ config }) => config.table)));
  const shared = sharedSteps(ordered.some(({ flow }) => needsContest(flow)));
  const flows = ordered.map(({ flow }) => flow);
  const followedTables = new Set(flows.flatMap(tablesFollowed));
  const diagnostics: Diagnostic[] = [];
  // One flow at a time is measured and written, so that only its text outlives it.
  const emitted = ordered.flatMap(({ flow, after }) => {
    forgetLowered();
    diagnostics.push(...checkLimits(flow));
    if (diagnostics.length > 0) return [];
    const files = new FlowFiles(flow);
    const plan = planFlow(new Tables(flow, permanent, migration), {
      files,
      shared,
      after,
      foreignKeys,
      followedTables,
    });
    return { plan, helpers: files.helpers, texts: textsOf(files.all()) };
  });
  if (diagnostics.length > 0 || emitted.length === 0) return { diagnostics, flows: [], files: new Map() };
  const functions = functionsFile(emitted.flatMap(({ helpers }) => [...helpers]));
  const { publications, files: ofSources } = emitPublications(migration, flows);
  const files = new Map([...emitted.flatMap(({ texts }) => texts), ...textsOf([shared.file, functions, ...ofSources])]);
  return { diagnostics, flows: emitted.map(({ plan }) => plan), follow: follow && { ...follow, publications }, files };
}

/** The tables of other flows whose changes this one applies. */
function tablesFollowed({ driver, joins }: Flow): readonly string[] {
  const inputs = [driver, ...joins.map(({ input }) => input)];
  return inputs.flatMap(({ followed, written, schema }) => (followed && written ? (schema.relation?.name ?? []) : []));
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
