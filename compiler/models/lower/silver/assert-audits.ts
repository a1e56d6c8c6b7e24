import type { Dialect } from "../../../core/dialects/index.js";
import { type Code, code, select, type Sql, sql, tableAt } from "../../../sql/index.js";
import { ruleName } from "../../core/index.js";
import { directFields, directName, type Entity, type Field } from "../../resolve/silver/index.js";
import type { Audit } from "../index.js";
import { keyAnd } from "./entity-audits.js";
import { notAmong, outsideBounds } from "./rule-violation.js";

type Breach = (dialect: Dialect, value: Sql) => Code;

/** The audits that only report: one for each member of an `assert`, and one for each `direct` twin. */
export function assertAudits(entity: Entity): Audit[] {
  const audit = (field: string, kind: string, description: string, breach: Breach, ...shown: string[]): Audit => ({
    name: `${entity.name}_${ruleName(field, kind)}`,
    blocking: false,
    description: `\`${field}\` should ${description}.`,
    violations: ({ dialect }, self) =>
      select({
        columns: keyAnd(entity, dialect, field, ...shown),
        from: tableAt(self),
        where: [breach(dialect, dialect.ident(field))],
      }),
  });
  const asserted = entity.columns.flatMap((field) =>
    members(field).map(({ kind, description, breach, assertion }): Audit => {
      const condition = (dialect: Dialect): Code => code`NOT (${breach(dialect, dialect.ident(field.name))})`;
      return {
        ...audit(field.name, kind, description, breach),
        assertion: assertion ?? { column: field.name, kind: "holds", condition },
      };
    }),
  );
  const twins = directFields(entity).map(({ name }) => {
    const differs: Breach = (dialect, value) => sql`${value} IS DISTINCT FROM ${dialect.ident(directName(name))}`;
    return audit(name, "reconcile", "equal what its `direct` path holds", differs, directName(name));
  });
  return [...asserted, ...twins];
}

interface Member extends Pick<Audit, "assertion" | "description"> {
  readonly kind: string;
  readonly breach: Breach;
}

function members({ name: column, type, assert }: Field): Member[] {
  const { min, max, notNull, regex } = assert ?? {};
  const values = assert?.enum?.map(({ text }) => text);
  const all: (Member | false | undefined)[] = [
    notNull && {
      kind: "not_null",
      description: "not be null",
      breach: (_, value) => sql`${value} IS NULL`,
      assertion: { column, kind: "not_null" },
    },
    min && {
      kind: "min",
      description: `be at least ${min.text}`,
      breach: (dialect, value) => outsideBounds(dialect, value, type, { min }),
    },
    max && {
      kind: "max",
      description: `be at most ${max.text}`,
      breach: (dialect, value) => outsideBounds(dialect, value, type, { max }),
    },
    values && {
      kind: "enum",
      description: `be one of ${values.join(", ")}`,
      breach: (dialect, value) => notAmong(dialect, value, type, values),
      assertion: { column, kind: "enum", values, quoted: type.kind === "utf8" },
    },
    regex && {
      kind: "regex",
      description: `match ${regex.value}`,
      breach: (dialect, value) => code`NOT (${dialect.matches(value, regex.value)})`,
    },
  ];
  return all.filter((member) => typeof member === "object");
}
