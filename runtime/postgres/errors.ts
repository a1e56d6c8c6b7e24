import type { DatabaseError } from "pg";

/** `data`: it may be a record's fault. `transient`: worth repeating on a new connection. `other`: neither. */
export type ErrorClass = "data" | "transient" | "other";

// No record can be blamed for an exhausted sequence (2200H), or for a COPY stream that is malformed (22P03, 22P04).
const DATA = /^(22(?!00H|P0[34])...|23...|54000|P000.)$/;
// Connection faults, rollbacks, shutdowns, idle timeouts, a full server and a lock that was not granted in time.
const TRANSIENT = /^(08...|40...|57P0[1235]|25P03|53300|55P03)$/;
// Connections, contention, resources, an operator's orders, and the operating system.
const OF_THE_SERVER = /^(08...|40001|40P01|55P03|5[378]...)$/;
// Where Postgres's own code turns `RAISE`, or its like in another procedural language, into an error.
const RAISING_ROUTINE = /^(exec_stmt_(raise|assert)|PLy_(elog_impl|output)|plperl_(call_perl_trigger_func|util_elog))$/;
// These types call a value that they cannot parse a syntax error or a missing feature, as if it were part of the SQL.
const VALUE_PARSER_FILE =
  /^(jsonpath_(scan|gram)|tsvector_parser|tsquery|hstore_io|ltree_io|ltxtquery_io|_int_bool|seg(scan|parse))\./;
const NETWORK_CODE = /^(ECONN(RESET|REFUSED|ABORTED)|EPIPE|ETIMEDOUT|E(HOST|NET)UNREACH|ENETDOWN|EAI_AGAIN)$/;
// The driver gives these no code.
const LOST_CONNECTION = /^(Connection terminated|Client has encountered a connection error|timeout expired)/;

/** The five-character code of an error that the server raised. */
export function sqlState(error: unknown): string | undefined {
  return error instanceof Error && "severity" in error && "code" in error ? String(error.code) : undefined;
}

/** An error that wraps another, as a failure to connect does, is transient if its cause is. */
export function classifyError(error: unknown): ErrorClass {
  if (!(error instanceof Error)) return "other";
  const state = sqlState(error);
  if (state !== undefined) return classifyServerError(state, error as DatabaseError);
  if ("code" in error && NETWORK_CODE.test(String(error.code))) return "transient";
  return LOST_CONNECTION.test(error.message) || classifyError(error.cause) === "transient" ? "transient" : "other";
}

/** Whether the server refused a statement only because an earlier one of its transaction had failed. */
export function followsFailure(error: unknown): boolean {
  return sqlState(error) === "25P02";
}

/** Whether an error is transient for another reason than a clash with another transaction. */
export function isLostConnection(error: unknown): boolean {
  return classifyError(error) === "transient" && !/^(40...|55P03)$/.test(sqlState(error) ?? "");
}

function classifyServerError(state: string, { routine = "", file = "" }: DatabaseError): ErrorClass {
  // A trigger may refuse a row under any code.
  if (RAISING_ROUTINE.test(routine) && !OF_THE_SERVER.test(state)) return "data";
  if (/^(42601|0A000)$/.test(state) && VALUE_PARSER_FILE.test(file)) return "data";
  // Postgres calls NaN into an integer column an unsupported feature.
  if (state === "0A000" && routine.startsWith("numeric_int")) return "data";
  return DATA.test(state) ? "data" : TRANSIENT.test(state) ? "transient" : "other";
}

/** An error's message, with the server's detail if it gave one. */
export function errorMessage(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  // Node tries every address of a host, and gives the errors together under an empty message.
  if (error instanceof AggregateError && error.message === "") return errorMessage(error.errors[0]);
  return "detail" in error && typeof error.detail === "string" ? `${error.message}: ${error.detail}` : error.message;
}
