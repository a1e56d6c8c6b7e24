// The expressions of flows and of models, from syntax to SQL. Each folder imports only those before it in this list:
//
//   types/        data types, under the names that flows and models give them
//   dialects/     how Postgres, DuckDB and Trino each write a value
//   typed/        the typed tree, and the walks `fieldsRead` and `failures`
//   fragments/    SQL that knows what it reads and calls; `helpers/` has the functions that it may call
//   conversions/  the conversion table
//   coercions/    making an operand fit its place; `Semantics`, which is what differs between flows and models
//   operators/    the type rules of operators
//   functions/    the function table
//   check/        syntax -> typed tree and diagnostics
//   lower/        typed tree -> a flow's SQL and its checks, or a model's SQL in any dialect

export { type Checked, checkCondition, checkExpression, type Scope } from "./check/index.js";
export { lower } from "./lower/index.js";
export { type Failure, failures, type Field, fieldsRead, type Typed } from "./typed/index.js";
