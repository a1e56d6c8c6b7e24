import { createHash } from "node:crypto";
import type { PlanFlow, PlanInput } from "../plan/index.js";
import type { Inspection } from "../records/index.js";
import { askSource } from "./ask-source.js";
import { inputsOf, type RunContext, sinkNames } from "./run-context.js";

export interface FlowsInspection {
  /** As `RunRecord.identities`. */
  readonly identities: Readonly<Record<string, string>>;
  /** As `RunRecord.places`. */
  readonly places: Readonly<Record<string, string>>;
  /** As `RunRecord.paths`. */
  readonly paths: Readonly<Record<string, string>>;
  /** The phrases of the entities whose identity is only a name. */
  readonly vague: ReadonlySet<string>;
  /** The flows whose driver has no two records with one key. */
  readonly distinctKeys: ReadonlySet<string>;
  readonly notices: readonly string[];
}

/** Refuses a source that is absent or has drifted, and finds out which sources and sinks these are. */
export async function inspectFlows(context: RunContext, flows: readonly PlanFlow[]): Promise<FlowsInspection> {
  const identities = await sinkIdentities(context, flows);
  const places: Record<string, string> = {};
  const paths: Record<string, string> = {};
  const vague = new Set<string>();
  const inspections = new Map<string, Inspection>();
  const distinctKeys = new Set<string>();
  const inspect = (flow: PlanFlow, input: PlanInput): Promise<Inspection> => {
    const sink = async () => (await context.connections.database(flow.sink)).valueForms();
    return askSource(context, input.connection, (source) => source.inspect(input, { sink }));
  };
  const inputs = flows.flatMap((flow) =>
    inputsOf(flow).flatMap((input) => {
      if (isWrittenByPlan(input)) return [];
      // Tables are asked about all at once. A failure is thrown in its turn.
      const asked = input.shape === "rows" ? inspect(flow, input) : undefined;
      asked?.catch(() => {});
      return { flow, input, asked };
    }),
  );
  for (const { flow, input, asked } of inputs) {
    const name = entityPhrase(input);
    // Inspecting a file reads all of it. A table is inspected for the columns that each flow reads.
    const inspection = await (asked ?? inspections.get(name) ?? inspect(flow, input));
    inspections.set(name, inspection);
    identities[name] = digest(inspection.identity);
    if (inspection.place !== undefined) places[name] = digest(inspection.place);
    if (inspection.path !== undefined) paths[name] = digest(inspection.path);
    if (inspection.isVague) vague.add(name);
    if (input === flow.driver && inspection.distinctKeys) distinctKeys.add(flow.name);
  }
  const notices = [...inspections.values()].flatMap((inspection) => inspection.notices ?? []);
  return { identities, places, paths, vague, distinctKeys, notices };
}

/** The part of `RunRecord.identities` that is about these flows' sinks. */
export async function sinkIdentities(context: RunContext, flows: readonly PlanFlow[]): Promise<Record<string, string>> {
  const identities: Record<string, string> = {};
  for (const name of sinkNames(context, flows)) {
    const database = await context.connections.database(name);
    identities[`the sink \`${name}\``] = digest(`${await database.identity()}/${database.schema}`);
  }
  return identities;
}

/** How messages, and a run's record, name an entity. */
export function entityPhrase({ connection, entity }: PlanInput): string {
  return `the source \`${connection}.${entity}\``;
}

/** Such a table need not exist until its reader starts. */
export function isWrittenByPlan(input: PlanInput): boolean {
  return input.shape === "rows" && input.locked === undefined;
}

/** What is recorded of a name that need only be recognized. */
export function digest(name: string): string {
  return createHash("sha256").update(name).digest("hex");
}
