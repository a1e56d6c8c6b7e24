import type { DatabaseError } from "pg";
import { EXIT, FerryError, redact } from "../common/index.js";
import { letterContent } from "../letters/index.js";
import { type Plan, type Script, scriptName, type Statement } from "../plan/index.js";
import { classifyError, errorMessage, sqlState } from "../postgres/index.js";
import type { Check } from "../results/index.js";

/** The code of a problem that says that a script failed, where no check can say so. */
export const SCRIPT_FAILED = "F0705";

/** What Postgres said against a statement of a script. */
export class ScriptError extends Error {
  /** `<path>:<line>`. */
  readonly place: string;
  readonly state: string;

  /** `prefix` is what was sent before the statement. */
  constructor(
    plan: Plan,
    script: Script,
    readonly statement: Statement,
    override readonly cause: DatabaseError,
    prefix = "",
  ) {
    // The detail has the key or the row at fault.
    const keepsValuesOut = plan.flows.some((flow) => letterContent(plan, flow) === "key");
    super(redact(keepsValuesOut ? cause.message : errorMessage(cause)));
    this.place = `${script.path}:${statement.line + linesBeforeFault(statement.sql, cause, prefix)}`;
    this.state = cause.code ?? "";
  }
}

export function isFailedScript({ kind, status }: Check): boolean {
  return kind === "script" && status === "failed";
}

/** Such a run's foreign keys may have lacked their keys, so a resume makes its checks again. */
export function hasFailedLoadedScript(checks: readonly Check[]): boolean {
  return checks.some((check) => isFailedScript(check) && scriptName(check.name).startsWith("loaded/"));
}

/** The failed check of a `before/` script as an error, since nothing can be loaded after it. */
export function scriptFailure({ name, message }: Check): FerryError {
  const help = "nothing of the script was kept; mend it, and `ferryc resume` tries it again";
  return new FerryError({ code: SCRIPT_FAILED, exit: EXIT.checkFailed, message: `${name}: ${message}`, help });
}

/** Whether the server has judged the statement. A lost connection, or a lock that was not granted, says nothing of it. */
export function isVerdict(error: unknown): error is DatabaseError {
  return sqlState(error) !== undefined && classifyError(error) !== "transient";
}

function linesBeforeFault(sql: string, { position, where = "" }: DatabaseError, prefix: string): number {
  const linesIn = (text: string): number => text.split("\n").length - 1;
  // Postgres counts characters from 1, and JavaScript's indexes count some characters twice.
  if (position)
    return linesIn(
      Array.from(sql)
        .slice(0, Math.max(0, Number(position) - 1 - prefix.length))
        .join(""),
    );
  const inBlock = [...where.matchAll(/inline_code_block\D+(\d+)/g)].at(-1)?.[1];
  return inBlock && /^do\b/i.test(sql) ? linesIn(sql.split(/[$']/, 1).join("")) + Number(inBlock) - 1 : 0;
}
