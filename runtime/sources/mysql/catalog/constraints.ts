// A role that may only select sees no constraints in MariaDB's `information_schema`, so they are read from `SHOW CREATE TABLE`.
import type { ForeignKeyAction, SurveyedForeignKey } from "../../../plan/index.js";

export interface Constraints {
  /** `database` is there if the table that it refers to is in another. */
  readonly foreignKeys: readonly (SurveyedForeignKey & { readonly database?: string })[];
  /** Each by its own name, or by its column's. */
  readonly checks: readonly string[];
  /** The columns that MariaDB made for the type `json`, whose checks are not among the others. */
  readonly jsonColumns: readonly string[];
  /** MariaDB's `PERIOD FOR`s, by name. */
  readonly periods: readonly string[];
  /** The literal default of each `timestamp` column, in the session's zone. */
  readonly timestampDefaults: ReadonlyMap<string, string>;
  /** The user may not see the table's definition, so it may have any of these. */
  readonly areHidden?: boolean;
}

export const NO_CONSTRAINTS: Constraints = {
  foreignKeys: [],
  checks: [],
  jsonColumns: [],
  periods: [],
  timestampDefaults: new Map(),
};

/** A name or a string. */
export const QUOTED = /`((?:[^`]|``)*)`|'(?:[^'\\]|''|\\.)*'/gs;
const TIME = /^'[\d :.-]+'$/;
const TIMESTAMP_DEFAULT = /^#(\d+) timestamp\b.* DEFAULT '([^']+)'/;
const FOREIGN_KEY = /^CONSTRAINT #(\d+) FOREIGN KEY \((.*?)\) REFERENCES (?:#(\d+)\.)?#(\d+) \((.*?)\)/;
/** RESTRICT and NO ACTION are one thing there, which is what a key does by default. */
const ACTIONS: Readonly<Record<string, ForeignKeyAction>> = {
  CASCADE: "cascade",
  "SET NULL": "set_null",
  "SET DEFAULT": "set_default",
};

export function readConstraints(createTable: string): Constraints {
  // With each name replaced by its number and each string but a time emptied, nothing that a user wrote can pass for syntax.
  const names: string[] = [];
  const bare = createTable.replace(QUOTED, (quoted, name?: string) =>
    name === undefined ? (TIME.test(quoted) ? quoted : "''") : `#${names.push(name.replaceAll("``", "`")) - 1}`,
  );
  const nameOf = (number = ""): string => names[Number(number)] ?? "";
  const namesIn = (text = ""): string[] => [...text.matchAll(/#(\d+)/g)].map(([, number]) => nameOf(number));
  const lines = bare.split("\n").map((line) => line.trim());
  const checked = lines.filter((line) => /^(CONSTRAINT )?#\d+ .*\bCHECK \(/.test(line));
  const isJson = (line: string): boolean =>
    /^#\d+ longtext .*CHECK \(json_valid\(#\d+\)\),?$/.test(line) && new Set(namesIn(line)).size === 1;
  return {
    foreignKeys: lines.flatMap((line) => {
      const [, name, columns, database, table, toColumns] = FOREIGN_KEY.exec(line) ?? [];
      const action = (event: string) =>
        Object.entries(ACTIONS).find(([words]) => line.includes(`ON ${event} ${words}`))?.[1];
      if (name === undefined) return [];
      return {
        name: nameOf(name),
        columns: namesIn(columns),
        database: database && nameOf(database),
        table: nameOf(table),
        toColumns: namesIn(toColumns),
        onDelete: action("DELETE"),
        onUpdate: action("UPDATE"),
      };
    }),
    checks: checked.filter((line) => !isJson(line)).map((line) => namesIn(line)[0]!),
    jsonColumns: checked.filter(isJson).map((line) => namesIn(line)[0]!),
    periods: lines.filter((line) => line.startsWith("PERIOD FOR #")).map((line) => namesIn(line)[0]!),
    timestampDefaults: new Map(
      lines.flatMap((line) => {
        const [, column, time] = TIMESTAMP_DEFAULT.exec(line) ?? [];
        return time === undefined ? [] : [[nameOf(column), time] as const];
      }),
    ),
  };
}
