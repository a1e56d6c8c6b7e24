import { INT64 } from "../../core/types/index.js";
import type { QueryContext, Relation } from "../../models/lower/index.js";
import { strayAuditOfTable } from "../../models/lower/silver/index.js";
import { join, select, type Select, type Sql, sql, subquery, table, tableAt } from "../../sql/index.js";
import { comparableKey, FRESH } from "./stored-rows.js";

/**
 * The audit `<table>_strays`, as a query that raises an error at its first violation. The tools run their own audits after
 * they have written, when the rows that this one is to save would be gone.
 */
export function refuseStrays(relation: Relation, self: Sql, context: QueryContext): Select | undefined {
  const { dialect } = context;
  const audit = strayAuditOfTable(
    relation,
    { before: (alias) => tableAt(self, alias), after: (alias) => table(FRESH, alias) },
    dialect,
  );
  if (!audit) return undefined;
  const key = relation.key.map((name) => sql`${dialect.string(` ${name} `)} || ${comparableKey(name, dialect)}`);
  return select({
    with: [{ name: FRESH, statement: relation.selectOver?.(context, self) ?? relation.select(context) }],
    columns: [dialect.raise(`${audit.name}: ${audit.description} One of them has`, join(key, " || "), INT64)],
    from: subquery(audit.violations(context, self), "strays"),
  });
}
