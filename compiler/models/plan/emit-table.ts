import type { ModelAction, PlanModelTable } from "../../../runtime/plan/index.js";
import { WALL_CLOCK } from "../../core/types/index.js";
import { ident, join, sql, SqlFile } from "../../sql/index.js";
import { lines, listOf, subquery } from "../core/index.js";
import { type Audit, type Relation, relationsRead } from "../lower/index.js";
import { type MappedEntity, removeOutdated } from "../lower/silver/index.js";
import { closeRejects, redactRejects } from "./earlier-rejects.js";
import { correctGroups, rememberRows } from "./outdated-groups.js";
import type { PlanContext } from "./plan-context.js";
import { carryReplayedRows, replayedList } from "./replayed-rows.js";
import { writeStep } from "./write-steps.js";

const PURPOSES: Readonly<Record<Relation["role"], string>> = {
  entity: "Builds an entity from its sources.",
  rejects: "Records the rows that an entity's rules divert.",
  reconcile: "Compares the two sides of a reconcile check.",
  step: "Builds an entity from a step's SQL.",
  mart: "Builds a mart.",
  rollup: "Builds a rollup of a mart.",
  calendar: "Builds the calendar.",
  quality: "Counts what each rule and reconcile check found.",
};

const HISTORY_COLUMNS = ["valid_from", "valid_to"].map((name) => ({ name, type: WALL_CLOCK }));

/** One relation's file, and its part of the plan. `quarantining` is the entity whose own table or rejects it is. */
export function emitTable(
  relation: Relation,
  quarantining: MappedEntity | undefined,
  context: PlanContext,
): { table: PlanModelTable; file: SqlFile } {
  const { layer, name } = relation.name;
  const origin = relation.role === "quality" ? "the quality rules" : relation.path;
  const file = new SqlFile(`models/${layer}/${name}.sql`, origin, PURPOSES[relation.role], "the models");
  const actions: ModelAction[] = [];
  context.section = { file, actions };
  const self = context.ref(relation.name);
  const stored: Relation["columns"] = [
    ...relation.columns,
    ...(relation.materialization === "history" ? HISTORY_COLUMNS : []),
  ];
  const columns = stored.map((column) => ({
    name: column.name,
    type: context.dialect.typeName(column.type),
    renamedFrom: column.renamedFrom?.value,
  }));
  const definitions = columns.map((column) => sql`${ident(column.name)} ${column.type}`);
  if (relation.keepStored) definitions.push(sql`PRIMARY KEY (${join(relation.key.map(ident))})`);
  const create = file.add({
    name: "create",
    note: "Only if the table does not exist.",
    statements: [listOf(sql`CREATE TABLE ${self} (`, definitions, sql`);`)],
  });

  const addAudit = ({ name: auditName, blocking, description, screen, violations }: Audit): void => {
    const found = sql`FROM ${subquery(violations(context, self))} AS violations`;
    const ifAny =
      screen && sql`WHERE /* a quicker test of whether there are any */ EXISTS ${subquery(screen(context))}`;
    const statements = [lines(sql`SELECT *, count(*) OVER () AS _violations`, found, ifAny, sql`ORDER BY 1 LIMIT 5;`)];
    const note = `${description} ${blocking ? "A violation undoes the build." : "A violation is only reported."}`;
    actions.push({
      kind: "audit",
      name: auditName,
      blocking,
      description,
      step: file.add({ name: `audit ${auditName}`, note, statements }),
    });
  };
  for (const audit of relation.audits) if (audit.beforeBuild) addAudit(audit);
  rememberRows(relation, context);
  correctGroups(relation, context);
  const rows = relation.selectOver?.(context, self) ?? relation.select(context);
  const write = writeStep(relation, rows, `${name}_fresh`, context);
  const list = quarantining && relation.role === "entity" ? replayedList(quarantining) : undefined;
  const putBack = quarantining && list && carryReplayedRows(quarantining, list, context);
  const removal = !relation.rollsUp && removeOutdated(relation, self, context);
  if (removal) {
    const note = "The stored rows that bronze now has in quarantine.";
    const step = file.add({ name: "remove outdated rows", note, statements: [sql`${removal};`] });
    actions.push({ kind: "prepare", step, onlyInRun: true });
  }
  actions.push({ kind: "write", step: file.add(write) });
  if (putBack) actions.push({ kind: "prepare", step: file.add(putBack) });
  if (quarantining && relation.role === "rejects") {
    for (const step of [closeRejects(quarantining, context), redactRejects(quarantining, context)])
      if (step) actions.push({ kind: "prepare", step: file.add(step) });
  }
  for (const audit of relation.audits) if (!audit.beforeBuild) addAudit(audit);

  const reads = relationsRead(relation.select)
    .map((read) => context.placeOf(read))
    .map((read) => (read.schema === undefined ? read.name : `${read.schema}.${read.name}`));
  const { role, materialization, key } = relation;
  const schema = context.placeOf(relation.name).schema ?? layer;
  return {
    table: {
      schema,
      name,
      role,
      materialization,
      columns,
      key,
      parts: relation.sharing?.parts,
      replayed: list?.name,
      reads,
      create,
      actions,
    },
    file,
  };
}
