import { templates } from "#generated/templates-models.js";
import type { ModelAction, PlanQuarantine } from "../../../runtime/plan/index.js";
import { deleteFrom, ident, literal, render, sql, SqlFile, tableName } from "../../sql/index.js";
import { hoursOf, schemaOf } from "../core/index.js";
import { entityRelation, type MappedEntity, rejectsName, replayQueries } from "../lower/silver/index.js";
import type { Quarantine } from "../read/index.js";
import type { PlanContext } from "./plan-context.js";
import { listRows, replayedList } from "./replayed-rows.js";
import { mergeStep } from "./write-steps.js";

/** The file that `ferryc replay` and `ferryc prune` run for one entity. */
export function emitQuarantine(
  entity: MappedEntity,
  quarantine: Quarantine,
  context: PlanContext,
): { plan: PlanQuarantine; file: SqlFile } {
  const purpose = "What `ferryc replay` and `ferryc prune` do. A run does neither.";
  const file = new SqlFile(`models/quarantine/${entity.name}.sql`, quarantine.path, purpose, "the models");
  const actions: ModelAction[] = [];
  context.section = { file, actions };
  const rejects = context.placeOf(rejectsName(entity));
  const queries = replayQueries(entity);

  const relation = {
    ...entityRelation(entity),
    materialization: entity.scd === "type2" ? "history" : "incremental_by_key",
  } as const;
  const winners = context.temporary(`${entity.name}_winners`, "The rows to write.", queries.winners(context));
  actions.push({ kind: "write", step: context.print(mergeStep(relation, winners, context)) });
  const list = replayedList(entity);
  if (list) {
    const statements = [listRows(entity, context.placeOf(list), winners)];
    const note = "A build keeps these rows until bronze has their keys again.";
    context.prepare({ name: "list replayed rows", note, statements });
  }
  const outcomes = context.temporary(
    `${entity.name}_outcomes`,
    "Which rejects are now in the entity.",
    queries.outcomes(context),
  );
  const settle = file.add({
    name: "settle",
    statements: [
      render(templates["settle-rejects"], {
        rejects: tableName(rejects),
        outcomes: ident(outcomes),
        now: context.runTime,
      }),
    ],
  });

  const retention = `${quarantine.retention.count}${quarantine.retention.unit}`;
  const cutOff = sql`${context.runTime} - interval ${literal(`${hoursOf(quarantine.retention)} hours`)}`;
  const statements = [deleteFrom(rejects, [sql`COALESCE(resolved_at, last_seen) < ${cutOff}`])];
  return {
    file,
    plan: {
      entity: entity.name,
      rejects: rejectsName(entity).name,
      schema: schemaOf("silver", context.project.prefix),
      retention,
      replay: [...actions.map(({ step }) => step), settle],
      prune: context.print({ name: "prune", note: `Rejects are kept for ${retention}.`, statements }),
    },
  };
}
