import type { Dialect } from "../../../core/dialects/index.js";
import {
  anyOf,
  bracketed,
  chain,
  type Code,
  code,
  exists,
  join,
  quoted,
  select,
  sql,
  subquery,
  tableAt,
  verbatim,
} from "../../../sql/index.js";
import { lowerExpression } from "../../resolve/expressions/index.js";
import { placeOf } from "../../read/index.js";
import { lowerBody, stepName } from "../../read/steps/index.js";
import { type Entity, tableColumns, type WiredOutput, type WiredStep } from "../../resolve/silver/index.js";
import type { Audit, Relation, SharedRows } from "../index.js";
import { assertAudits } from "./assert-audits.js";
import { keyAnd } from "./entity-audits.js";
import { storedColumns } from "./entity-relation.js";
import { FLAGS } from "./evaluated-rows.js";

function violation(rule: WiredOutput["rules"][number], dialect: Dialect): Code {
  return code`NOT ${lowerExpression(rule.expression, dialect, (name) => dialect.ident(name))}`;
}

/** The table of a `sql_model`'s one output. */
export function stepRelation(step: WiredStep, output: WiredOutput, entity: Entity): Relation {
  const rows: SharedRows = {
    name: entity.name,
    description: `What \`${stepName(step.manifest)}\` gives.`,
    contract: { step: stepName(step.manifest), columns: output.produces },
    select: (context) =>
      select({
        with: step.inputs.map(({ name, relation }) => ({
          name: quoted(context.dialect.ident(name)),
          statement: select({ columns: [sql`*`], from: tableAt(context.ref(relation)) }),
        })),
        columns: [sql`*`],
        from: tableAt(bracketed([verbatim(lowerBody(step, context.dialect))]), "step"),
      }),
  };
  return {
    ...placeOf(entity),
    name: { layer: "silver", name: entity.name },
    role: "step",
    columns: tableColumns(entity),
    key: output.key,
    materialization: "full",
    partitionBy: [],
    select(context) {
      const { dialect } = context;
      const typed = select({
        columns: output.produces.map(
          ({ name, type }) => code`${dialect.cast(dialect.ident(name), type)} AS ${dialect.ident(name)}`,
        ),
        from: context.shared(rows, "produced"),
      });
      const rules = output.rules.toSorted((a, b) => (a.name < b.name ? -1 : 1));
      const flags = dialect.namesWhere(rules.map((rule) => [rule.name, violation(rule, dialect)]));
      const flagged = select({
        columns: [sql`*`, code`${flags} AS ${FLAGS}`],
        from: subquery(typed, "typed"),
      });
      return select({ columns: storedColumns(entity, dialect), from: subquery(flagged, "flagged") });
    },
    audits: [...roundingAudits(rows, output), ...stepAudits(step, output, entity)],
  };
}

/** A computed decimal has no digits of its own to check, and the cast to its column would round it. */
function roundingAudits(rows: SharedRows, output: WiredOutput): Audit[] {
  const decimals = output.produces.filter(({ type }) => type.kind === "decimal");
  const audit: Audit = {
    name: `${output.entity}_contract_digits`,
    blocking: true,
    beforeBuild: true,
    description: `StepContractViolation: \`${rows.contract?.step}\` must give no more digits than its manifest declares.`,
    violations(context) {
      const { dialect } = context;
      const unfit = decimals.map(
        ({ name, type }) => code`${dialect.ident(name)} IS DISTINCT FROM ${dialect.narrow(dialect.ident(name), type)}`,
      );
      const columns = keyAnd(output, dialect, ...decimals.map(({ name }) => name));
      return select({ columns, from: context.shared(rows, "produced"), where: [anyOf(unfit)] });
    },
  };
  return decimals.length > 0 ? [audit] : [];
}

/** What any step's output is audited for, whoever writes its table. */
export function stepAudits(step: WiredStep, output: WiredOutput, entity: Entity): Audit[] {
  const required = output.produces.filter((column) => column.required).map(({ name }) => name);
  const contract: Audit = {
    name: `${entity.name}_contract`,
    blocking: true,
    description: `StepContractViolation: \`${stepName(step.manifest)}\` must give each key once, and no null in a required column.`,
    violations({ dialect }, self) {
      const key = keyAnd(output, dialect);
      const faults = [sql`count(*) > 1`, ...required.map((name) => sql`count(${dialect.ident(name)}) = 0`)];
      return select({
        columns: [...key, sql`count(*) AS _rows`],
        from: tableAt(self),
        groupBy: key,
        having: chain(faults, sql`OR`),
      });
    },
  };
  const rules = output.rules
    .filter(({ disposition }) => disposition === "fail")
    .map(
      (rule): Audit => ({
        name: `${entity.name}_${rule.name}`,
        blocking: true,
        description: `No row may violate \`${rule.name}\`, whose \`on_fail\` is \`fail\`.`,
        violations: ({ dialect }, self) =>
          select({ columns: keyAnd(output, dialect), from: tableAt(self), where: [violation(rule, dialect)] }),
      }),
    );
  return [
    contract,
    ...rules,
    ...output.references.flatMap((reference) => orphanAudit(step, output, reference)),
    ...assertAudits(entity),
  ];
}

function orphanAudit(
  step: WiredStep,
  output: WiredOutput,
  { column, output: name }: WiredOutput["references"][number],
): Audit[] {
  return step.outputs
    .filter((sibling) => sibling.name === name)
    .map((parent) => ({
      name: `${output.entity}_${column}_references`,
      blocking: true,
      description: `Every \`${column}\` must be the key of a \`${parent.entity}\`.`,
      violations(context, self) {
        const { dialect } = context;
        const own = sql`child.${dialect.ident(column)}`;
        const parents = tableAt(context.ref({ layer: "silver", name: parent.entity }), "parent");
        const hasParent = exists(parents, [sql`parent.${join(keyAnd(parent, dialect))} = ${own}`]);
        return select({
          columns: keyAnd(output, dialect, column),
          from: tableAt(self, "child"),
          where: [sql`${own} IS NOT NULL`, code`NOT ${hasParent}`],
        });
      },
    }));
}
