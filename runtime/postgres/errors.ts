/** `data`: a record's fault. `transient`: worth repeating on a new connection. `other`: neither. */
export type ErrorClass = "data" | "transient" | "other";

// 22P03 and 22P04 mean that the COPY stream itself is malformed, which no record can be blamed for.
const DATA = /^(22(?!P0[34])...|23...|54000|P0001)$/;
// Connection faults, rollbacks, shutdowns, idle timeouts, a full server and a lock that was not granted in time.
const TRANSIENT = /^(08...|40...|57P0[1235]|25P03|53300|55P03)$/;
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
  // Postgres calls NaN into an integer column an unsupported feature.
  if (state === "0A000" && "routine" in error && String(error.routine).startsWith("numeric_int")) return "data";
  if (state !== undefined) return DATA.test(state) ? "data" : TRANSIENT.test(state) ? "transient" : "other";
  if ("code" in error && NETWORK_CODE.test(String(error.code))) return "transient";
  return LOST_CONNECTION.test(error.message) || classifyError(error.cause) === "transient" ? "transient" : "other";
}

/** An error's message, with the server's detail if it gave one. */
export function errorMessage(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  // Node tries every address of a host, and gives the errors together under an empty message.
  if (error instanceof AggregateError && error.message === "") return errorMessage(error.errors[0]);
  return "detail" in error && typeof error.detail === "string" ? `${error.message}: ${error.detail}` : error.message;
}
