// A SQLite database file. `database-file.ts` opens it, `tables.ts` and `survey.ts` describe it, and `source.ts` reads its rows.

import { closeSync, openSync, readSync, statSync } from "node:fs";
import type { Connector } from "../connector/index.js";

const MAGIC = Buffer.from("SQLite format 3\0");

const sqlite: Connector = {
  type: "sqlite",
  description: "A SQLite database file. It needs the package `better-sqlite3`.",
  roles: ["source"],
  shape: "rows",
  plainRows: true,
  snapshotsStayInThread: true,
  readsFiles: true,
  options: {
    type: "object",
    required: ["path"],
    properties: {
      path: { type: "string", minLength: 1, description: "The file, relative to `ferry/`.", "x-ferry-path": true },
    },
  },
  recognises: isDatabaseFile,
  async openSource(name, options) {
    const { SqliteSource } = await import("./source.js");
    return new SqliteSource(name, String(options.path));
  },
};

/** The name counts too, so that an encrypted database is refused as one. */
function isDatabaseFile(path: string): boolean {
  try {
    if (!statSync(path).isFile()) return false;
    if (/\.(db3?|sqlite3?)$/i.test(path)) return true;
    const [file, start] = [openSync(path, "r"), Buffer.alloc(MAGIC.length)];
    readSync(file, start);
    closeSync(file);
    return start.equals(MAGIC);
  } catch {
    return false;
  }
}

export default sqlite;
