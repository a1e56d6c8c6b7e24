import type { Statement } from "../plan/index.js";

// What a rehearsal needs to know of a statement. Where these cannot tell, they assume the worse.

const CHANGES_ROWS = /^(insert|update|delete|merge)\b/;
const SETS_A_SETTING = /^select (pg_catalog\.)?set_config\('[^']*', *'[^']*', *\w+\)$/i;
const RUNS_CODE =
  /^(do|call|select|with|values|table|insert|update|delete|merge|truncate|copy|explain|refresh|declare)\b|^create (\w+ ){0,2}(table|materialized view) .* as\b|^alter table .* add .* default\b|^$/;

/** It does nothing but change rows or sequences, so that `EXPLAIN` checks all that can be checked without the rows. */
export function onlyChangesData({ words, sql }: Statement): boolean {
  if (words[0] === "with") return /\b(insert|update|delete|merge)\b/i.test(sql);
  if (words[0] === "select") return /\b(setval|nextval)\b/i.test(sql) && !words.includes("into");
  return CHANGES_ROWS.test(words[0] ?? "");
}

/** It may call a function, and so move a sequence, which no rollback undoes. */
export function mayRunCode({ words, sql }: Statement): boolean {
  return RUNS_CODE.test(words.join(" ")) && !SETS_A_SETTING.test(sql);
}

/** Later statements may depend on it. A block that only looks at rows and raises an error is none such. */
export function mayChangeSchema(statement: Statement): boolean {
  if (statement.words[0] !== "do") return !onlyChangesData(statement);
  return /\b(create|alter|drop|grant|execute|perform|call)\b/i.test(statement.sql);
}
