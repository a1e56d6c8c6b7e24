import { createRequire } from "node:module";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { EXIT, FerryError } from "../../common/index.js";

const PACKAGE = "better-sqlite3";

/** A value as the driver gives and takes it. An integer is always a `bigint`, so a `number` is a real. */
export type Value = null | bigint | number | string | Buffer;

/** The part of the driver that is used here. Its own types would be one more package to install. */
export interface Handle {
  readonly open: boolean;
  defaultSafeIntegers(): void;
  exec(sql: string): void;
  prepare(sql: string): { raw(): Statement };
  close(): void;
}

export interface Statement {
  all(...values: readonly Value[]): Value[][];
  iterate(...values: readonly Value[]): IterableIterator<Value[]>;
}

export type Driver = new (path: string, options?: { readonly readonly: boolean }) => Handle;

/** It may be installed beside ferryc or, since ferryc may be global, in the project. */
export function loadDriver(paths = [dirname(fileURLToPath(import.meta.url)), process.cwd()]): Driver {
  const load = createRequire(import.meta.url);
  const refusal = (what: string, help: string, cause: unknown): FerryError => {
    const message = `reading SQLite needs the package \`${PACKAGE}\`, which ${what}`;
    return new FerryError({ code: "F0513", exit: EXIT.usage, message, help }, { cause });
  };
  let entry: string;
  try {
    entry = load.resolve(PACKAGE, { paths });
  } catch (error) {
    throw refusal("is not installed with ferryc", `npm install ${PACKAGE}@12`, error);
  }
  try {
    const driver = load(entry) as Driver;
    // Only this loads its compiled part.
    new driver(":memory:").close();
    return driver;
  } catch (error) {
    throw refusal("is not built for this version of Node", `npm rebuild ${PACKAGE} --ignore-scripts=false`, error);
  }
}
