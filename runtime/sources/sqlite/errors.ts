import { EXIT, FerryError } from "../../common/index.js";

const FAILURES = {
  schema: { code: "F0502", exit: EXIT.cannotConnect },
  rows: { code: "F0602", exit: EXIT.unfinished },
} as const;

export type Sought = keyof typeof FAILURES;

/** By the start of SQLite's code. The first that matches applies. */
const EXPLANATIONS = [
  {
    code: "SQLITE_NOTADB",
    reason: "it is not a SQLite database, or it is encrypted",
    help: "if it is encrypted, export a plain copy with the program that wrote it",
  },
  {
    code: "SQLITE_CORRUPT",
    reason: "the file is cut short or damaged",
    help: "copy it again with `sqlite3 FILE '.backup COPY'`; `PRAGMA integrity_check` says where it is damaged",
  },
  {
    code: "SQLITE_BUSY",
    reason: "another program has locked it",
    help: "try again once that program has committed or ended",
  },
  {
    code: "SQLITE_READONLY_ROLLBACK",
    reason: "a write to it was interrupted, and ferryc may not roll that back",
    help: "query it once with `sqlite3` or with its application",
  },
  ...["SQLITE_CANTOPEN", "SQLITE_READONLY"].map((code) => ({
    code,
    reason: "SQLite cannot open it",
    help: "allow reading the file; in WAL mode, also reading its `-wal` and `-shm` files, or creating them",
  })),
];

function codeOf(error: unknown): string {
  const cause = error instanceof FerryError ? error.cause : error;
  return cause instanceof Error && "code" in cause ? String(cause.code) : "";
}

export function isLocked(error: unknown): boolean {
  return codeOf(error).startsWith("SQLITE_BUSY");
}

/** Whether a statement was refused for what it says, as when it needs a function that only the application has. */
export function isRefusedStatement(error: unknown): error is Error {
  return codeOf(error).startsWith("SQLITE_ERROR");
}

export function failure(name: string, path: string, sought: Sought, cause: unknown): FerryError {
  if (cause instanceof FerryError) return cause;
  const { reason = (cause as Error).message, help } =
    EXPLANATIONS.find(({ code }) => codeOf(cause).startsWith(code)) ?? {};
  const message = `cannot read \`${name}\` from ${path}: ${reason}`;
  return new FerryError({ ...FAILURES[sought], message, help }, { cause });
}
