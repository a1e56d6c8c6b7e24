import type { PlanConnection } from "./plan.js";
import type { Script } from "./scripts.js";
import { splitStatements } from "./split-statements.js";
import type { TableLink } from "./survey.js";

/** A foreign key that a script adds. Its tables are named as a plan's targets are. */
interface ScriptedKey extends TableLink {
  readonly sink: string;
  readonly table: string;
}

const NAME = String.raw`(?:"(?:[^"]|"")+"|[\p{L}\p{N}_$]+)`;
const TABLE = String.raw`${NAME}(?:\.${NAME})?`;
const ADD_FOREIGN_KEY = new RegExp(
  String.raw`^ALTER\s+TABLE\s+(?:ONLY\s+)?(${TABLE})\s+ADD\s+(?:CONSTRAINT\s+${NAME}\s+)?` +
    String.raw`FOREIGN\s+KEY\s*\(\s*(${NAME}(?:\s*,\s*${NAME})*)\s*\)\s*REFERENCES\s+(${TABLE})(?:\s*\(\s*(${NAME}(?:\s*,\s*${NAME})*))?`,
  "iu",
);

/** Those written as `ALTER TABLE … ADD FOREIGN KEY`, as `pg_dump` writes them. */
export function scriptedKeys(scripts: readonly Script[], connections: readonly PlanConnection[]): ScriptedKey[] {
  return scripts.flatMap(({ sink, text }) => {
    const ownSchema = connections.find(({ name }) => name === sink)?.options.schema ?? "public";
    const tableOf = (written: string): string => {
      const names = namesIn(written);
      return (names.length === 2 && names[0] === ownSchema ? names.slice(1) : names).join(".");
    };
    return splitStatements(text).statements.flatMap((statement) => {
      const [, table, columns, to, toColumns] = ADD_FOREIGN_KEY.exec(statement.sql) ?? [];
      return table && columns && to
        ? [
            {
              sink,
              table: tableOf(table),
              columns: namesIn(columns),
              to: tableOf(to),
              toColumns: toColumns ? namesIn(toColumns) : undefined,
            },
          ]
        : [];
    });
  });
}

function namesIn(written: string): string[] {
  return Array.from(written.matchAll(new RegExp(NAME, "gu")), ([name]) =>
    name.startsWith('"') ? name.slice(1, -1).replaceAll('""', '"') : name.toLowerCase(),
  );
}
