import { join, type Sql, sql, trusted } from "../../sql/index.js";

// Models' queries nest to any depth, so they are laid out by these few functions rather than by a template each.

export function lines(...parts: readonly (Sql | false | undefined)[]): Sql {
  return join(
    parts.filter((part) => typeof part === "string"),
    "\n",
  );
}

/** Safe because names and literals are always on one line. */
export function indent(text: Sql): Sql {
  return trusted(text.replace(/^(?=.)/gm, "  "));
}

/** One item a line, between an opening and a closing. */
export function listOf(opening: Sql, items: readonly Sql[], closing: Sql): Sql {
  return lines(opening, items.length > 0 && indent(join(items, ",\n")), closing);
}

export function subquery(select: Sql): Sql {
  return listOf(sql`(`, [select], sql`)`);
}

export function caseOf(arms: readonly (readonly [condition: Sql, result: Sql])[], otherwise?: Sql): Sql {
  const parts = arms.map(([condition, result]) => sql`WHEN ${condition} THEN ${result}`);
  if (otherwise) parts.push(sql`ELSE ${otherwise}`);
  if (arms.length === 1) return sql`CASE ${join(parts, " ")} END`;
  return lines(sql`CASE`, indent(lines(...parts)), sql`END`);
}

export function aliased(value: Sql, name: Sql): Sql {
  return value === name || (value.endsWith(`.${name}`) && !value.includes(" ")) ? value : sql`${value} AS ${name}`;
}

export interface Select {
  readonly with?: readonly (readonly [name: Sql, select: Sql])[];
  readonly columns: readonly Sql[];
  /** The first relation, and then each join. */
  readonly from?: readonly Sql[];
  /** All must hold. */
  readonly where?: readonly Sql[];
  readonly groupBy?: readonly Sql[];
  readonly having?: Sql;
}

export function select({ with: named = [], columns, from = [], where = [], groupBy = [], having }: Select): Sql {
  return withQueries(
    named,
    lines(
      sql`SELECT`,
      indent(join(columns, ",\n")),
      from.length > 0 && sql`FROM ${lines(...from)}`,
      where.length > 0 && sql`WHERE ${join(where, "\n  AND ")}`,
      groupBy.length > 0 && sql`GROUP BY ${join(groupBy)}`,
      having && sql`HAVING ${having}`,
    ),
  );
}

export function withQueries(named: readonly (readonly [name: Sql, select: Sql])[], body: Sql): Sql {
  const queries = named.map(([name, query]) => sql`${name} AS ${subquery(query)}`);
  return lines(queries.length > 0 && sql`WITH ${join(queries, ",\n")}`, body);
}

export function unionAll(selects: readonly Sql[]): Sql {
  return join(selects, "\nUNION ALL\n");
}
