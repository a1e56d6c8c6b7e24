import type { ColumnConfig, NestColumnConfig } from "../../config/flow-config.js";
import { error } from "../../diagnostics/diagnostic.js";
import { suggest } from "../../diagnostics/suggest.js";
import { compileExpression } from "../../expression/compile-expression.js";
import type { Value } from "../../expression/value.js";
import { ident, sql } from "../../sql/sql.js";
import { formatType } from "../../types/format-type.js";
import type { Column, Join, Rows } from "../ir.js";
import { RowScope, type Surroundings } from "../scope/row-scope.js";
import { checkColumn } from "./column.js";
import { type Context, checkPredicates, valueOf } from "./context.js";
import { joinedRows, manyJoin } from "./rows.js";

/** By name, in order. A column that has an error is there too, as undefined, so that it causes no further one. */
export type Columns = ReadonlyMap<string, Column | undefined>;

export function checkColumns(
  context: Context,
  configs: readonly ColumnConfig[],
  around: Surroundings & { readonly rows: Rows },
  key: readonly string[] = [],
): Columns {
  const plain = new Map<string, Column | undefined>();
  for (const config of configs) {
    if (config.kind === "expression")
      plain.set(config.name, checkColumn(context, config, around, key.includes(config.name)));
  }
  return new Map(
    configs.map((config) => [
      config.name,
      config.kind === "nest" ? checkNest(context, config, around.rows, plain) : plain.get(config.name),
    ]),
  );
}

export function present(columns: Columns): readonly Column[] {
  return [...columns.values()].filter((column) => column !== undefined);
}

// In a nest, `$parent` is the row that holds it.
function checkNest(context: Context, config: NestColumnConfig, owner: Rows, siblings: Columns): Column | undefined {
  const join = manyJoin(context, config.alias.value);
  if (!join) {
    const aliases = context.joins.filter((one) => one.config.cardinality === "many").map((one) => one.input.alias);
    const help = suggest(config.alias.value, aliases) ?? "join an entity under `from:` with `cardinality: many`";
    context.diagnostics.push(error("F0110", config.alias, `\`${config.alias.value}\` is not a \`many\` join`, help));
    return undefined;
  }
  const rows = joinedRows(join, {
    name: `${owner.name}.${config.name}`,
    table: owner.table,
    place: config,
    above: owner,
  });
  const parent = { table: owner.name, columns: siblings, checked: true };
  const around = { ...context, rows, parent };
  const where = checkPredicates(context, config.where, { rows, parent: { ...parent, checked: false } });
  const columns = present(checkColumns(context, config.columns, around));
  const scope = new RowScope(around);
  const orderBy = config.orderBy.flatMap(({ by, descending }) => {
    const value = valueOf(context, compileExpression(by, scope));
    return value ? [{ by: value, descending }] : [];
  });

  const alias = context.aliasOf(`nest_${config.name}`, config.path);
  const fields = columns.map(({ name, type, nullable }) => ({ name, type, nullable }));
  const value: Value = {
    type: { kind: "list", element: { kind: "struct", fields } },
    sql: sql`coalesce(${ident(alias)}.value, '[]')`,
    nullable: false,
    checks: [],
  };
  const reads = new Set([...scope.reads, ...[...where, ...columns].flatMap((part) => part.reads)]);
  return {
    name: config.name,
    place: config,
    config,
    expression: describeNest(context, config),
    type: value.type,
    postgresType: sql`jsonb`,
    stored: value.sql,
    value,
    nullable: false,
    reads: [...reads].sort(),
    nest: { rows, where, columns, alias, orderBy },
  };
}

function describeNest(context: Context, config: NestColumnConfig): string {
  const members = config.columns.map((column) => {
    if (column.kind === "nest") return `${column.name}: ${describeNest(context, column)}`;
    return `${column.name}: ${column.expr.text}${column.type ? ` as ${formatType(column.type.value)}` : ""}`;
  });
  const where = config.where.map(({ expr }) => ` where ${expr.text}`).join("");
  const ordering = effectiveOrder(config, manyJoin(context, config.alias.value)).join(", ");
  return `nest ${config.alias.value} {${members.join(", ")}}${where} order by ${ordering}`;
}

function effectiveOrder(config: NestColumnConfig, join: Join | undefined): readonly string[] {
  const listed = config.orderBy.map(({ by }) => by.text);
  const { key = [], fields = [] } = join?.input.schema ?? {};
  const ties = (key.length > 0 ? key : fields.map((field) => field.name)).filter((name) => !listed.includes(name));
  return [...config.orderBy.map(({ by, descending }) => (descending ? `${by.text} desc` : by.text)), ...ties];
}
