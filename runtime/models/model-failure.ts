import type { Check } from "../executor/run-report.js";
import { EXIT, FerryError } from "../ferry-error.js";
import { classifyError, errorMessage, sqlState } from "../postgres/errors.js";

/** Undoes the models' transaction because of what is in the data. */
export class ModelFailure extends Error {
  constructor(readonly check: Check) {
    super(check.message);
  }
}

const UNDONE = "No model table was changed";

// What the compiled SQL raises on purpose comes quoted inside the message of a cast that fails.
const RAISED = /"ferryc: (.*)"/s;
const MAX_QUOTED = 300;

export function failed(name: string, message: string, examples?: Check["examples"]): ModelFailure {
  return new ModelFailure({ kind: "model", name, status: "failed", message: `${message}. ${UNDONE}`, examples });
}

/** What to throw in place of an error that Postgres raised while `table` was being written. */
export function blame(error: unknown, table: string): unknown {
  if (sqlState(error) === undefined || classifyError(error) === "transient") return error;
  const message = errorMessage(error);
  if (classifyError(error) === "data")
    return failed(table, (RAISED.exec(message)?.[1] ?? message).slice(0, MAX_QUOTED));
  const isDependedOn = sqlState(error) === "2BP01" || sqlState(error) === "0A000";
  const help = isDependedOn ? "drop what depends on the table, and create it again afterwards" : undefined;
  return new FerryError({
    code: "F0601",
    exit: EXIT.unfinished,
    message: `cannot build \`${table}\`: ${message}`,
    help,
  });
}
