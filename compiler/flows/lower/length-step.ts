import { isText } from "../../core/types/index.js";
import {
  call,
  callHelper,
  code,
  type Code,
  column,
  generatedName,
  ident,
  literal,
  parenthesized,
  select,
  sql,
  subquery,
  type TableName,
  tableName,
} from "../../sql/index.js";
import type { Column, Target } from "../ir/index.js";
import { codeOf } from "./expressions.js";
import type { FlowStep } from "./flow-files.js";
import { firstProblem, type RowCheck, rejectProblems } from "./rejections.js";
import { positionOf } from "./row-table.js";
import type { Tables } from "./tables.js";

/** Rejects text that an existing column is too short for. If the excess were spaces, Postgres would cut it silently. */
export function lengthStep(tables: Tables, { config, sqlName, rows, columns }: Target): FlowStep {
  const texts = columns.filter(({ type }) => isText(type.kind === "list" ? type.element : type));
  // The planner merges this subquery away, so a column without a limit is still never worked out.
  const mapped = tables.select(rows, {
    columns: [...tables.position(rows), ...texts.map((one) => ({ name: mappedName(one), value: codeOf(one.value) }))],
    layout: "listed",
  });
  const problem = firstProblem(texts.map((one) => lengthCheck(sqlName, one)));
  const checked = select({
    columns: [...positionOf(tables.of(rows).depth).map(ident), { name: "problem", value: problem }],
    from: subquery(mapped, "mapped"),
  });
  return {
    file: "check",
    name: `lengths in ${config.table}`,
    when: ["limited_text"],
    target: config.table,
    statements: texts.length > 0 ? [rejectProblems(rows, config.table, checked)] : [],
  };
}

function lengthCheck(table: TableName, text: Column): RowCheck {
  const value = column("mapped", mappedName(text));
  const isList = text.type.kind === "list";
  const limit = callHelper("max_length", literal(tableName(table)), literal(text.name));
  return {
    when: code`${isList ? longestOf(value) : call(sql`length`, value)} > ${limit}`,
    column: text.name,
    reason: literal("too long for the column"),
    value: isList ? code`${value}::text` : value,
  };
}

function longestOf(list: Code): Code {
  const elements = { kind: "function", call: call(sql`unnest`, list), alias: "_element" } as const;
  return parenthesized(select({ columns: [sql`max(length(_element))`], from: elements }));
}

/** The prefix keeps it apart from a row's position. */
function mappedName({ name }: Column): string {
  return generatedName(`new_${name}`);
}
