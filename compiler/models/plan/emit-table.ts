import type { ModelAction, PlanModelTable } from "../../../runtime/plan/index.js";
import { type Query, type Select, select, type Sql, sql, SqlFile, subquery } from "../../sql/index.js";
import { type Audit, columnsOfTable, type Relation, relationsRead } from "../lower/index.js";
import { type MappedEntity, removeOutdated } from "../lower/silver/index.js";
import { closeRejects, redactRejects } from "./earlier-rejects.js";
import { correctGroups, rememberRows } from "./outdated-groups.js";
import type { PlanContext } from "./plan-context.js";
import { carryReplayedRows, replayedList } from "./replayed-rows.js";
import { moveStep, writeStep } from "./write-steps.js";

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
  const columns = planColumns(columnsOfTable(relation), context);
  const primaryKey = relation.keepStored && relation.key;
  const create = context.print({
    name: "create",
    note: "Only if the table does not exist.",
    statements: [{ kind: "create table", table: context.placeOf(relation.name), columns, primaryKey }],
  });

  const addAudit = ({ name: auditName, blocking, description, violations }: Audit): void => {
    const statements = [firstViolations(violations(context, self))];
    const note = `${description} ${blocking ? "A violation undoes the build." : "A violation is only reported."}`;
    actions.push({
      kind: "audit",
      name: auditName,
      blocking,
      description,
      step: context.print({ name: `audit ${auditName}`, note, statements }),
    });
  };
  for (const audit of relation.audits) if (audit.beforeBuild) addAudit(audit);
  rememberRows(relation, context);
  const aged = correctGroups(relation, context, addAudit);
  const rows = aged?.groups ?? relation.selectOver?.(context, self) ?? relation.select(context);
  const { guard, ...write } = writeStep(relation, rows, context);
  const list = quarantining && relation.role === "entity" ? replayedList(quarantining) : undefined;
  const putBack = quarantining && list && carryReplayedRows(quarantining, list, context);
  const removal = !relation.rollsUp && removeOutdated(relation, self, context);
  if (removal) {
    const note = "The stored rows that bronze now has in quarantine, or that a source which holds every row has lost.";
    context.prepare({ name: "remove outdated rows", note, statements: [removal] }, { onlyInRun: true });
  }
  if (guard) addAudit(guard);
  actions.push({ kind: "write", step: context.print(write) });
  if (putBack) context.prepare(putBack);
  if (relation.moved) context.prepare(moveStep(relation, relation.moved(context, self), context));
  if (quarantining && relation.role === "rejects") {
    for (const step of [closeRejects(quarantining, context), redactRejects(quarantining, context)])
      if (step) context.prepare(step);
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
      aged: aged && { name: aged.name, columns: planColumns(aged.columns, context) },
      mirrors: relation.mirrors && materialization === "full" ? true : undefined,
      reads,
      create,
      actions,
    },
    file,
  };
}

function planColumns(
  columns: Relation["columns"],
  { dialect }: PlanContext,
): { name: string; type: Sql; renamedFrom?: string }[] {
  return columns.map(({ name, type, renamedFrom }) => ({
    name,
    type: dialect.typeName(type),
    renamedFrom: renamedFrom?.value,
  }));
}

/** A few of an audit's violations, each with the count of all. */
function firstViolations(violations: Query): Select {
  const all =
    violations.kind === "select" ? violations : select({ columns: [sql`*`], from: subquery(violations, "violations") });
  return {
    ...all,
    columns: [...all.columns, sql`count(*) OVER () AS _violations`],
    orderBy: [sql`1`],
    limit: 5,
  };
}
