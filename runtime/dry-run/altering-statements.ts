import type { Client } from "pg";
import type { StatementWatcher } from "../postgres/index.js";

const NAME = String.raw`(?:"(?:[^"]|"")+"|[^\s".,;()]+)`;
const RELATION = String.raw`(?:(${NAME})\.)?(${NAME})`;
const LEADING_COMMENTS = /^(?:\s|--[^\n]*\n)*/;

/** How such statements begin, up to the name of what they change. */
const CHANGES = [
  String.raw`ALTER TABLE(?: IF EXISTS)?(?: ONLY)?`,
  String.raw`ALTER TYPE`,
  String.raw`(?:DROP (?:TABLE|INDEX)(?: IF EXISTS)?|TRUNCATE(?: TABLE)?(?: ONLY)?)`,
  String.raw`CREATE (?:UNIQUE )?INDEX(?: IF NOT EXISTS)?(?: ${NAME})?\s+ON(?: ONLY)?`,
  String.raw`SELECT setval\([^\n]*\s+FROM pg_sequence,`,
].map((start) => new RegExp(String.raw`^${start}\s+${RELATION}`, "i"));
const CREATED_INDEX = new RegExp(String.raw`^CREATE (?:UNIQUE )?INDEX(?: IF NOT EXISTS)? (${NAME})`, "i");

const EXISTING = `
  SELECT nspname AS schema, name
  FROM (SELECT relnamespace, relname FROM pg_catalog.pg_class WHERE NOT pg_catalog.starts_with(relname, '_ferry_')
    UNION ALL SELECT typnamespace, typname FROM pg_catalog.pg_type WHERE typtype = 'e') AS object (namespace, name)
  JOIN pg_catalog.pg_namespace ON oid = namespace WHERE nspname !~ '^pg_'`;

/** Picks out, of all that a run sends to a database, the statements that change what was there before it. */
export class AlteringStatements {
  readonly committed: string[] = [];
  readonly #existing: Set<string>;

  private constructor(existing: Set<string>) {
    this.#existing = existing;
  }

  static async of(client: Client): Promise<AlteringStatements> {
    const { rows } = await client.query<{ schema: string; name: string }>(EXISTING);
    return new AlteringStatements(new Set(rows.map(({ schema, name }) => JSON.stringify([schema, name]))));
  }

  /** For a sink whose statements name no schema for tables in this one. */
  watcher(ownSchema: string): StatementWatcher {
    return (sent) => {
      const statement = sent.replace(LEADING_COMMENTS, "");
      const [, schema, name] = CHANGES.map((change) => change.exec(statement)).find(Boolean) ?? [];
      if (name === undefined) return undefined;
      const idOf = (object: string): string =>
        JSON.stringify([schema ? unquoted(schema) : ownSchema, unquoted(object)]);
      return () => {
        if (!this.#existing.has(idOf(name))) return;
        // A model is emptied and filled in one text.
        this.committed.push(statement.replace(/;\nINSERT INTO[^]*/, "").trimEnd());
        // A table that is made again is a new one, and an index on an old one is part of that.
        if (/^DROP/i.test(statement)) this.#existing.delete(idOf(name));
        const index = CREATED_INDEX.exec(statement)?.[1];
        if (index !== undefined) this.#existing.add(idOf(index));
      };
    };
  }
}

function unquoted(name: string): string {
  return name.startsWith('"') ? name.slice(1, -1).replaceAll('""', '"') : name.toLowerCase();
}
