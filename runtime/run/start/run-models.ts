import {
  buildModels,
  type ModelsOutcome,
  preflightModels,
  preflightReplay,
  refusal,
  replayRejects,
  type Warehouse,
} from "../../models/index.js";
import type { Plan } from "../../plan/index.js";
import type { RunRecord } from "../../store/index.js";
import { databaseOf, type RunContext } from "../../work/index.js";
import { awaitFollower, followingBeside, refuseReloadedTargets, refuseUnreadyTargets } from "./followed-targets.js";

const NO_CONNECTION = "ferry.yaml names no connection to build the models on";

/** The plan's models on their connection. It refuses a plan that has none to run. */
export async function warehouseOf(context: RunContext, run: Warehouse["run"]): Promise<Warehouse> {
  const { plan, sqlOf } = context.loaded;
  const { models } = plan;
  if (models?.connection === undefined) {
    const message = models ? NO_CONNECTION : "the project has no models";
    const help = models ? "add `models: {connection: <name>}` to it" : "write them under ferry/models/";
    throw refusal("noModels", message, help);
  }
  return {
    database: await databaseOf(context, models.connection),
    project: plan.name,
    models,
    sqlOf,
    notify: context.notify,
    run: { id: run.id, startedAt: run.startedAt },
  };
}

/** The connection that a run needs for its models, if it has any work for them. */
export function modelsConnection({ models }: Plan, run: Pick<RunRecord, "buildsModels" | "kind">): string | undefined {
  const hasWork = run.buildsModels && (run.kind === "run" || (models?.quarantines.length ?? 0) > 0);
  return hasWork ? models?.connection : undefined;
}

/** Refuses a new run whose models could not be built, and gives what else its user should know. */
export async function checkModels(context: RunContext, run: RunRecord): Promise<string[]> {
  const { models } = context.loaded.plan;
  if (run.kind === "replay" && modelsConnection(context.loaded.plan, run) !== undefined)
    await preflightReplay(await warehouseOf(context, run));
  if (!run.buildsModels || run.kind !== "run") return [];
  if (run.flows.length > 0 && models?.connection === undefined)
    return models ? [`${NO_CONNECTION}, so only the flows run`] : [];
  await preflightModels(
    await warehouseOf(context, run),
    run.flows.map(({ name }) => name),
  );
  return [];
}

/** Once the flows have passed their checks: builds the models, or for a replay takes their rejects again. */
export async function runModels(context: RunContext, run: RunRecord): Promise<ModelsOutcome> {
  const warehouse = await warehouseOf(context, run);
  if (run.kind === "replay") return replayRejects(warehouse);
  const following = await followingBeside(context, run);
  if (!following) return buildModels(warehouse);
  refuseUnreadyTargets(context, following);
  const lacks = await awaitFollower(context);
  const built = await buildModels(warehouse, () => refuseReloadedTargets(context, following));
  return { ...built, notices: [...lacks, ...built.notices] };
}
