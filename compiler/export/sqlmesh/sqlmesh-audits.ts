import { templates } from "#generated/templates-targets.js";
import type { Dialect } from "../../core/dialects/index.js";
import { INT64 } from "../../core/types/index.js";
import type { Audit, QueryContext } from "../../models/lower/index.js";
import { comment, join, printQuery, type Sql, sql, trusted } from "../../sql/index.js";
import { inertSql } from "./inert-sql.js";

/** How a `MODEL` block calls the audit, if SQLMesh has one of its own for it. */
export function builtInAudit({ assertion, blocking }: Audit, dialect: Dialect): Sql | undefined {
  if (!assertion || assertion.kind === "holds") return undefined;
  const [column, reports] = [dialect.ident(assertion.column), blocking ? sql`` : sql`, blocking := false`];
  if (assertion.kind === "not_null") return sql`not_null(columns := (${column})${reports})`;
  const values = assertion.values.map((text) =>
    assertion.quoted ? dialect.string(text) : dialect.literal(text, INT64),
  );
  return sql`accepted_values(column := ${column}, is_in := (${join(values)})${reports})`;
}

export function auditName({ name }: Audit): Sql {
  return trusted(name);
}

/** An audit's own file: the path and the text. */
export function auditFile(audit: Audit, context: QueryContext): [string, string] {
  const text = templates["sqlmesh/audit"]({
    name: auditName(audit),
    dialect: context.dialect.name,
    blocking: audit.blocking,
    description: comment(audit.description),
    violations: printQuery(audit.violations(context, sql`@this_model`)),
  });
  return [`audits/${audit.name}.sql`, inertSql(text)];
}
