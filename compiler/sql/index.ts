// SQL as data, in three layers. `Sql` is text that is safe to run. `Code` is SQL that is not yet laid out, and knows
// which columns and helper functions it names. A `Statement` is a tree of clauses, which `printStatement` lays out.

export * from "./code.js";
export * from "./generated-name.js";
export { layOut } from "./lay-out.js";
export * from "./print-statement.js";
export * from "./sql.js";
export * from "./statement.js";
export { describeConditions, SqlFile, type StepText } from "./sql-file.js";
