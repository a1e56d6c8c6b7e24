import type { DataType } from "../../runtime/plan/index.js";
import { parseType } from "../core/types/index.js";
import { type Located, suggest } from "../syntax/diagnostics/index.js";
import type { Expr } from "../syntax/grammar/index.js";
import {
  boolAt,
  child,
  entriesOf,
  entryOf,
  stringAt,
  stringsOf,
  type YamlEntry,
  type YamlNode,
  type YamlString,
} from "../syntax/yaml/index.js";
import type { ColumnConfig, ExpressionColumnConfig, NestColumnConfig } from "./flow-config.js";
import type { Problems } from "./problems.js";
import { parse, readExpression, readNamedExpressions, splitDirection, wholeSource } from "./read-expression.js";
import type { Aliases } from "./read-from.js";

export const STAR = "*";

/** The named columns of a `columns:` map. */
export function readColumns(node: YamlNode | undefined, aliases: Aliases, problems: Problems): readonly ColumnConfig[] {
  return entriesOf(node).flatMap((entry): ColumnConfig | readonly [] => {
    if (entry.key.value === STAR) return [];
    const alias = stringAt(entry.value, "nest");
    return (alias ? readNest(entry, alias, aliases, problems) : readColumn(entry, problems)) ?? [];
  });
}

function readColumn({ key, value }: YamlEntry, problems: Problems): ExpressionColumnConfig | undefined {
  const expr = readExpression(child(value, "expr") ?? value, problems);
  const type = readType(stringAt(value, "type"), problems);
  const initial = readDefault(child(value, "default"), problems);
  const identity = boolAt(value, "identity") ?? false;
  if (identity && initial) problems.error("F0105", initial, "an identity column takes its default from its sequence");
  const [onMissing, onDelete] = [stringAt(value, "on_missing"), stringAt(value, "on_delete")];
  const [exact, allowLossy] = [boolAt(value, "exact") ?? false, boolAt(value, "allow_lossy") ?? false];
  if (exact && allowLossy) {
    const help = "keep `exact` to reject a value that would change, or `allow_lossy` to let it change";
    problems.error(
      "F0105",
      entryOf(value, "exact")?.key ?? key,
      "`exact` and `allow_lossy` contradict each other",
      help,
    );
  }
  if (!expr) return undefined;
  return {
    kind: "expression",
    name: key.value,
    span: key.span,
    path: key.path,
    expr,
    type,
    nullable: boolAt(value, "nullable"),
    allowLossy,
    exact,
    references: stringAt(value, "references"),
    onMissing: onMissing?.value === "fail" ? undefined : (onMissing as ExpressionColumnConfig["onMissing"]),
    onDelete: onDelete as ExpressionColumnConfig["onDelete"],
    ifNull: stringAt(value, "if_null"),
    identity,
    default: initial,
  };
}

function readType(text: YamlString | undefined, problems: Problems): Located<DataType> | undefined {
  if (!text) return undefined;
  const type = parseType(text.value);
  if (!("problem" in type)) return { value: type, span: text.span, path: text.path };
  problems.error("F0105", text, type.problem);
  return undefined;
}

function readDefault(node: YamlNode | undefined, problems: Problems): Expr | undefined {
  if (node?.kind !== "string" && node?.kind !== "number" && node?.kind !== "bool") return undefined;
  const text = node.kind === "number" ? node.text : String(node.value);
  const expr = parse(node.kind === "string" ? node : wholeSource(text, node), problems);
  if (!expr || isConstant(expr)) return expr;
  const help = `text is quoted twice, once for YAML: \`default: ${JSON.stringify(`'${text.replaceAll("'", "''")}'`)}\``;
  problems.error("F0105", node, "a default is a literal or `now()`", expr.kind === "path" ? help : undefined);
  return undefined;
}

function isConstant(expr: Expr): boolean {
  if (expr.kind === "unary") return expr.operator === "-" && expr.operand.kind === "number";
  if (expr.kind === "call") return expr.name === "now" && expr.args.length === 0;
  return ["null", "bool", "number", "string"].includes(expr.kind);
}

function readNest(
  { key, value }: YamlEntry,
  alias: YamlString,
  aliases: Aliases,
  problems: Problems,
): NestColumnConfig {
  const role = aliases.get(alias.value);
  if (role !== "many" && role !== "faulty") {
    const many = [...aliases.keys()].filter((name) => aliases.get(name) === "many");
    const help = suggest(alias.value, many) ?? "add an entry to `from:` with `cardinality: many`";
    problems.error("F0107", alias, `\`${alias.value}\` is not the alias of a \`many\` join`, help);
  }
  const columns = child(value, "columns");
  const star = entryOf(columns, STAR)?.key;
  if (star) problems.error("F0105", star, 'a nest names its columns, and takes no `"*"`');
  for (const column of entriesOf(columns)) {
    for (const { key: ddl } of ["references", "on_delete", "identity", "default", "if_null"].flatMap(
      (name) => entryOf(column.value, name) ?? [],
    )) {
      problems.error("F0105", ddl, `\`${ddl.value}\` is for a table's column, not for a field of a nest`);
    }
  }
  const orderBy = stringsOf(child(value, "order_by")).flatMap((entry) => {
    const { by: source, descending } = splitDirection(entry);
    const by = parse(source, problems);
    return by ? [{ by, descending }] : [];
  });
  return {
    kind: "nest",
    name: key.value,
    span: key.span,
    path: key.path,
    alias,
    orderBy,
    where: readNamedExpressions(child(value, "where"), problems),
    columns: readColumns(columns, aliases, problems),
  };
}
