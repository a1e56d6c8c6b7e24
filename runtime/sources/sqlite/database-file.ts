// Only SQLite may open the file while it is being read: closing any other descriptor of it would drop this process's locks.
import { realpathSync, statSync } from "node:fs";
import { grouped } from "../../common/index.js";
import { type Handle, loadDriver, type Statement, type Value } from "./driver.js";

/** One read-only connection. */
export class DatabaseFile {
  /** `UTF-8`, `UTF-16le` or `UTF-16be`. */
  readonly encoding: string;
  readonly #handle: Handle;
  readonly #reading = new Set<IterableIterator<Value[]>>();

  constructor(path: string) {
    const driver = loadDriver();
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile()) throw new Error(stats ? "it is not a file" : "there is no such file");
    // SQLite would take it for a database without tables.
    if (stats.size === 0) throw new Error("the file is empty");
    this.#handle = new driver(path, { readonly: true });
    try {
      this.#handle.defaultSafeIntegers();
      this.#handle.exec("PRAGMA cell_size_check = ON; SELECT count(*) FROM sqlite_schema");
      this.encoding = String(this.value("PRAGMA encoding"));
      // SQLite notices that whole pages are missing, but reads the missing part of one as zeros.
      if (stats.size % Number(this.value("PRAGMA page_size")) !== 0) {
        throw new Error(`the file is cut short: it ends inside a page, after ${grouped(stats.size)} bytes`);
      }
    } catch (error) {
      this.#handle.close();
      throw error;
    }
  }

  get isOpen(): boolean {
    return this.#handle.open;
  }

  /** From now on, every read sees the database as it is now. */
  freeze(): void {
    this.#handle.exec("BEGIN; SELECT count(*) FROM sqlite_schema");
  }

  prepare(sql: string): Statement {
    return this.#handle.prepare(sql).raw();
  }

  all(sql: string, ...values: readonly Value[]): Value[][] {
    return this.prepare(sql).all(...values);
  }

  value(sql: string, ...values: readonly Value[]): Value {
    return this.all(sql, ...values)[0]?.[0] ?? null;
  }

  /** Several of these may be under way at once. */
  *each(sql: string, values: readonly Value[]): Generator<Value[]> {
    const rows = this.prepare(sql).iterate(...values);
    this.#reading.add(rows);
    try {
      yield* rows;
    } finally {
      this.#reading.delete(rows);
    }
    if (!this.isOpen) throw new Error("it was closed while it was being read");
  }

  close(): void {
    for (const rows of this.#reading) rows.return?.();
    this.#handle.close();
  }
}

/** Text that any write to the database changes. A reader leaves it as it is, though it may make an empty log. */
export function stampOf(path: string): string {
  const { ino, size, mtimeNs } = statSync(path, { bigint: true });
  const log = statSync(`${realpathSync(path)}-wal`, { bigint: true, throwIfNoEntry: false });
  return [ino, size, mtimeNs, ...(log?.size ? [log.size, log.mtimeNs] : [])].join(" ");
}

export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}
