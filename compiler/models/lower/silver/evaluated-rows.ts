import type { Dialect } from "../../../core/dialects/index.js";
import {
  aliased,
  bracketed,
  caseOf,
  chain,
  clauses,
  type Code,
  code,
  leftJoinOn,
  listClause,
  type Select,
  select,
  type Sql,
  sql,
  subquery,
  table,
  tableAt,
} from "../../../sql/index.js";
import { type Disposition } from "../../core/index.js";
import { type Entity, isMerged, keyColumns, rowColumns, type Rule } from "../../resolve/silver/index.js";
import type { QueryContext, SharedRows } from "../index.js";
import { canViolate, MAPPED, type MappedEntity, mappedRows, type MappedRows, workingName } from "./mapped-rows.js";
import { type RuleScope, ruleViolation } from "./rule-violation.js";

type Referential = Extract<Rule, { kind: "referential" }>;

export const FLAGS: Sql = sql`_quality_flags`;

/** Whether the flags that today's rules gave a row name one of these dispositions' rules. */
export function violatesAny(
  entity: Entity,
  dispositions: readonly Disposition[],
  dialect: Dialect,
  flags: Sql = FLAGS,
): Code {
  const names = entity.rules
    .filter((rule) => dispositions.includes(rule.disposition) && canViolate(entity, rule))
    .map(({ name }) => name);
  return names.length > 0 ? dialect.hasAnyName(flags, names) : sql`false`;
}

/** An entity's key, for `PARTITION BY` or `ORDER BY`. */
export function orderedKey(entity: Entity, dialect: Dialect): Code[] {
  return keyColumns(entity).map(({ name, type }) => dialect.ordered(dialect.ident(name), type));
}

/**
 * Of each key's rows, the one to keep: without `dedupe`, the latest delivery. The columns `then`, and the sorts `last`,
 * settle what is still tied.
 */
export function dedupedRows(
  entity: Entity,
  dialect: Dialect,
  rows: string,
  then: readonly string[] = [],
  ...last: readonly Code[]
): Select {
  const { dedupe } = entity;
  const chosen = dedupe ? [dedupe.field, ...dedupe.tieBreak].map(({ value }) => value) : ["_ingested_at"];
  const names = new Set([...chosen, ...(dedupe && isMerged(entity) ? ["_source"] : []), "_source_row_id", ...then]);
  const columns = [...names].flatMap((name) => rowColumns(entity).filter((column) => column.name === name));
  const order = columns.map(({ name, type }) => code`${dialect.ordered(dialect.ident(name), type)} DESC NULLS LAST`);
  const [key, from] = [orderedKey(entity, dialect), table(rows)];
  if (dialect.name === "postgres")
    return select({ distinct: key, columns: [sql`*`], from, orderBy: [...key, ...order, ...last] });
  const rank = dialect.ident(workingName(entity, "_rank"));
  const window = clauses([listClause(sql`PARTITION BY`, key), listClause(sql`ORDER BY`, [...order, ...last])]);
  const ranked = select({ columns: [sql`*`, code`row_number() OVER ${bracketed([window])} AS ${rank}`], from });
  return select({ columns: [sql`*`], from: subquery(ranked, "ranked"), where: [sql`${rank} = 1`] });
}

/** The rules look at the rows of the last of `queries`. */
export interface RuleInput extends MappedRows {
  readonly isShared: RuleScope["isShared"];
  readonly carried?: readonly Sql[];
}

/** The entity's row columns, and `_quality_flags` with every rule that the row violates. */
export function withFlags(entity: Entity, input: RuleInput, context: QueryContext): Select {
  const { dialect } = context;
  const parents = entity.rules.filter((rule) => rule.kind === "referential");
  const parentKey = (rule: Referential, at: number): Sql =>
    dialect.ident(workingName(entity, `_${rule.name}_${at + 1}`));
  const scope: RuleScope = { dialect, ...input, lacksParent: (rule) => sql`${parentKey(rule, 0)} IS NULL` };
  const joins = parents.map((rule) => {
    const { to, via } = rule.relationship;
    const keys = via.map((pair, at) => sql`${dialect.ident(pair.to.value)} AS ${parentKey(rule, at)}`);
    const from = tableAt(context.ref({ layer: "silver", name: to.value }));
    const on = via.map((pair, at) => sql`${parentKey(rule, at)} = ${dialect.ident(pair.from.value)}`);
    return leftJoinOn(subquery(select({ distinct: true, columns: keys, from }), workingName(entity, rule.name)), on);
  });
  const columns = rowColumns(entity).map(({ name }) => {
    const column = dialect.ident(name);
    const orphaned = parents
      .filter(({ unknownMember, relationship }) => unknownMember && relationship.via[0]?.from.value === name)
      .flatMap((rule) => ruleViolation(rule, entity, scope) ?? []);
    return orphaned.length === 0
      ? column
      : aliased(
          caseOf([{ when: chain(orphaned, sql`OR`), result: sql`'__unknown__'` }], { otherwise: column }),
          column,
        );
  });
  const violations = entity.rules.flatMap((rule) => {
    const violation = ruleViolation(rule, entity, scope);
    return violation ? [[rule.name, violation] as const] : [];
  });
  return select({
    with: input.queries,
    columns: [...columns, aliased(dialect.namesWhere(violations), FLAGS), ...(input.carried ?? [])],
    from: { kind: "table", name: input.queries.at(-1)?.name ?? MAPPED },
    joins,
  });
}

/** A mapped entity's rows that survive dedupe, with their flags, before any is diverted. */
export function evaluatedRows(entity: MappedEntity): SharedRows {
  return {
    name: entity.name,
    description: `Every row${entity.dedupe ? " that survives dedupe" : ""}, with the rules that it violates.`,
    select(context) {
      const mapped = mappedRows(entity, context);
      const isShared = (window: Code): Code => code`count(*) OVER ${window} > 1`;
      if (!entity.dedupe) return withFlags(entity, { ...mapped, isShared }, context);
      const queries = [
        ...mapped.queries,
        { name: "_deduped", statement: dedupedRows(entity, context.dialect, MAPPED) },
      ];
      return withFlags(entity, { ...mapped, queries, isShared }, context);
    },
  };
}
