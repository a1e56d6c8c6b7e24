import type { DataType } from "../../../../runtime/plan/index.js";
import { type Dialect, commaList } from "../../../core/dialects/index.js";
import { INT64, literalText, UTF8, WALL_CLOCK } from "../../../core/types/index.js";
import { caseOf, chain, type Code, code, type Sql, sql } from "../../../sql/index.js";
import type { Column, Partition } from "../../core/index.js";
import { lowerExpression } from "../../resolve/expressions/index.js";
import type { Scalar } from "../../read/index.js";
import { admittedValues, boundType, type Entity, type Rule, tableColumns } from "../../resolve/silver/index.js";

export interface RuleScope {
  readonly dialect: Dialect;
  readonly given: ReadonlyMap<string, Code>;
  /** Whether another row of the window has a key of its own. */
  readonly isShared: (window: Code) => Code;
  /** Whether no parent was found for the row. */
  lacksParent(rule: Extract<Rule, { kind: "referential" }>): Code;
}

/** A literal from a document, which a guardrail has found to be of the type. */
function typedLiteral(dialect: Dialect, text: string, type: DataType): Sql {
  return dialect.literal(literalText(text, type) ?? text, type);
}

export function outsideBounds(
  dialect: Dialect,
  value: Code,
  type: DataType,
  bounds: { min?: Scalar; max?: Scalar },
): Code {
  const bound = ({ text }: Scalar): Code => typedLiteral(dialect, text, boundType(type));
  const { min, max } = bounds;
  if (min && max) return code`${value} NOT BETWEEN ${bound(min)} AND ${bound(max)}`;
  return min ? code`${value} < ${bound(min)}` : max ? code`${value} > ${bound(max)}` : sql`false`;
}

export function notAmong(dialect: Dialect, value: Code, type: DataType, values: readonly string[]): Code {
  return code`${value} NOT IN (${commaList(values.map((text) => typedLiteral(dialect, text, type)))})`;
}

/** The value that says which partition a row is in. `qualifier` goes before the column's name. */
export function partitionValue(
  dialect: Dialect,
  { column, bucket }: Partition,
  columns: readonly Column[],
  qualifier: Code = sql``,
): { sql: Code; type: DataType } {
  const value = code`${qualifier}${dialect.ident(column)}`;
  const type = columns.find(({ name }) => name === column)?.type ?? WALL_CLOCK;
  return { sql: bucket ? dialect.truncate(bucket, value, type) : value, type };
}

/** True where a row violates the rule, and otherwise false or null. Nothing if no row ever can. */
export function ruleViolation(rule: Rule, entity: Entity, scope: RuleScope): Code | undefined {
  const { dialect } = scope;
  if (rule.kind === "expression") {
    return code`NOT ${lowerExpression(rule.expression, dialect, (name) => dialect.ident(name), true)}`;
  }
  if (rule.kind === "referential") {
    const keys = rule.relationship.via.map(({ from }) => code`${dialect.ident(from.value)} IS NOT NULL`);
    return chain([...keys, scope.lacksParent(rule)], sql`AND`);
  }
  const value = dialect.ident(rule.field);
  const type = entity.columns.find(({ name }) => name === rule.field)?.type ?? UTF8;
  switch (rule.kind) {
    case "coercible": {
      const given = scope.given.get(rule.field);
      return given && code`${value} IS NULL AND ${given}`;
    }
    case "not_null":
      return code`${value} IS NULL`;
    case "range":
      return outsideBounds(dialect, value, type, rule);
    case "length":
      return outsideBounds(dialect, code`length(${value})`, INT64, rule);
    case "pattern":
      return code`NOT (${dialect.matches(value, rule.regex)})`;
    case "in_set":
      return notAmong(dialect, value, type, rule.values);
    case "in_enum":
      return notInEnum(rule.field, rule.values, entity, dialect);
    case "unique": {
      const slice = entity.partitionBy.map(
        (partition) => partitionValue(dialect, partition.value, tableColumns(entity)).sql,
      );
      return code`${value} IS NOT NULL AND ${scope.isShared(code`(PARTITION BY ${commaList([...slice, dialect.ordered(value, type)])})`)}`;
    }
  }
}

/** Each source answers to the targets of its own `enum_map`. */
function notInEnum(field: string, all: readonly string[], entity: Entity, dialect: Dialect): Code {
  const column = dialect.ident(field);
  const isVariant = entity.columns.some(({ name, type }) => name === field && type.kind === "json");
  const value = isVariant ? dialect.jsonAt(column, [], "text") : column;
  const bySource = entity.mappings.flatMap(({ source, fields }) =>
    fields
      .filter(({ name }) => name === field)
      .map((mapped) => ({ source: source.value, values: admittedValues(mapped) ?? all })),
  );
  if (bySource.every(({ values }) => values.length === all.length)) return notAmong(dialect, value, UTF8, all);
  const arms = bySource.map(({ source, values }) => ({
    when: dialect.string(source),
    result: notAmong(dialect, value, UTF8, values),
  }));
  return caseOf(arms, { subject: sql`_source` });
}
