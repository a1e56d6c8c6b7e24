import { createHash } from "node:crypto";
import { quoteName, quoteText } from "../../postgres/index.js";
import type { Change } from "../../store/index.js";
import { quoteBeside, quoteTable, rowsOf, type Table } from "../inspect/index.js";
import type { Action } from "./action.js";

/** A B-tree's entry holds 2,704 bytes. This leaves room for its headers, and for 31 columns of fixed size. */
export const BYTES_THAT_FIT_AN_INDEX = 2000;

const ENABLE = { O: "ENABLE", A: "ENABLE ALWAYS", R: "ENABLE REPLICA" };

export interface Explanation {
  readonly what: string;
  readonly why: string;
  /** Empty if the change has been made already, and is only to be recorded. */
  readonly sql: string;
  /** Present if the table's rows may rule `sql` out: the statements to run in its place, if any. */
  readonly fallback?: readonly string[];
  /** Absent if the change is to stay. */
  readonly undo?: Change;
}

/** The action's SQL with a comment on it. This is the text that runs, so the server's log has the reason too. */
export function printAction(action: Action): string {
  const { what, why, sql } = explain(action);
  // A line break in a name would end the comment.
  return `${sql}\n-- ferryc: ${`${what}, ${why}`.replace(/[\r\n]/g, " ")}`;
}

/** The one place that turns an action into statements. */
export function explain(action: Action): Explanation {
  switch (action.kind) {
    case "create schema":
      return {
        what: `create the schema ${action.schema}`,
        why: "which a target is in",
        sql: `CREATE SCHEMA ${quoteName(action.schema)}`,
      };
    case "drop foreign key": {
      const { table, key, orphans } = action;
      const name = quoteName(key.name);
      // Before Postgres 18, a partitioned table takes no foreign key that is NOT VALID.
      const add = `${alter(table)} ADD CONSTRAINT ${name} ${key.definition}${table.kind === "table" ? " NOT VALID" : ""}`;
      return {
        what: `drop the foreign key ${key.name} of ${table.name} for the load`,
        why: "so that rows may come in any order",
        sql: `${alter(table)} DROP CONSTRAINT ${name}`,
        undo: {
          kind: "dropped foreign key",
          name: key.name,
          statement: withComment(add, `CONSTRAINT ${name} ON ${quoteTable(table)}`, key.comment),
          detail: { columns: key.columns, references: key.references, orphansBefore: orphans?.count },
        },
      };
    }
    case "drop check": {
      const { name, definition, comment, holderKind, holder, isValid } = action.check;
      const [start, constraint] = [`ALTER ${holderKind} ${holder}`, `CONSTRAINT ${quoteName(name)}`];
      const subject = `${constraint} ON ${holderKind === "DOMAIN" ? "DOMAIN " : ""}${holder}`;
      const statement = withComment(`${start} ADD ${constraint} ${definition}`, subject, comment);
      return {
        what: `drop the check ${name} of ${holder} for the load`,
        why: isValid
          ? "since it may read rows that are not loaded yet"
          : "since it is NOT VALID, and the source's rows need not obey it",
        sql: `${start} DROP ${constraint}`,
        undo: { kind: "dropped check", name: subject, statement },
      };
    }
    case "drop index": {
      const { name, definition, comment } = action.index;
      const index = `INDEX ${quoteBeside(action.table, name)}`;
      const create = `CREATE INDEX IF NOT EXISTS ${quoteName(name)} ${definition}`;
      return {
        what: `drop the index ${name} for the load`,
        why: "as `drop_indexes` asks",
        sql: `DROP ${index}`,
        undo: { kind: "dropped index", name, statement: withComment(create, index, comment) },
      };
    }
    case "add lookup index": {
      const { table, columns, unique } = action;
      const { index, undo } = loadIndex(table, indexOn(table, columns));
      return {
        what: `index ${table.name} for the load`,
        why: unique ? "so that two partitions cannot write one key" : "so that it can look rows up",
        sql: `CREATE ${unique ? "UNIQUE " : ""}${index}`,
        fallback: unique ? [`CREATE ${index}`] : undefined,
        undo,
      };
    }
    case "add length index": {
      const { table, sizes } = action;
      const { reads, partial, definition = indexOn(table, reads.map(quoteName)) } = action.index;
      const long = sizes ? ` ${partial ? "AND" : "WHERE"} ${sizes.join(" + ")} > ${BYTES_THAT_FIT_AN_INDEX}` : "";
      const { index, undo } = loadIndex(table, definition + long, `_${reads.join("_")}`);
      return {
        what: `index the long values of ${table.name} for the load`,
        why: "so that a record is rejected if it would not fit an index that is built afterwards",
        sql: `CREATE ${index}`,
        // If a row from before is too long, the run's checks will say so.
        fallback: [],
        undo,
      };
    }
    case "add cast": {
      const types = `(${action.from} AS ${action.to})`;
      return {
        what: `let ${action.from} be assigned to ${action.to} for the load`,
        why: "so that an unknown label rejects only its record",
        sql: action.exists ? "" : `CREATE CAST ${types} WITH INOUT AS ASSIGNMENT`,
        undo: { kind: "added cast", name: `CAST ${types}`, statement: `DROP CAST IF EXISTS ${types}` },
      };
    }
    case "pause autovacuum": {
      const { table } = action;
      return {
        what: `pause autovacuum on ${table.name} for the load`,
        why: "since building its key would wait for autovacuum's lock",
        sql: `${alter(table)} SET (autovacuum_enabled = off)`,
        undo: {
          kind: "paused autovacuum",
          name: table.relationName,
          statement: `${alter(table)} RESET (autovacuum_enabled)`,
        },
      };
    }
    case "disable trigger": {
      const { kind, name, relation, state } = action.trigger;
      // A partition's copy of a trigger has a state of its own.
      const [only, subject] = [`ALTER TABLE ONLY ${relation}`, `${kind.toUpperCase()} ${quoteName(name)}`];
      return {
        what: `disable the ${kind} ${name} on ${relation} for the load`,
        why: action.follows ? "since a changed row is deleted and inserted again" : "as `triggers: disable` asks",
        sql: `${only} DISABLE ${subject}`,
        undo: {
          kind: "disabled trigger",
          name: `${subject} ON ${relation}`,
          statement: `${only} ${ENABLE[state]} ${subject}`,
        },
      };
    }
    case "add enum label": {
      const { type, label, before } = action;
      const place = before === undefined ? "" : ` BEFORE ${quoteText(before)}`;
      return {
        what: `add a label to the enum ${type}`,
        why: "since the source has gained it",
        sql: `ALTER TYPE ${quoteName(type)} ADD VALUE IF NOT EXISTS ${quoteText(label)}${place}`,
      };
    }
    case "discard foreign key":
      return {
        what: `drop the foreign key ${action.key.name} of ${action.table.name}`,
        why: "so that --fresh can drop its tables one by one",
        sql: `${alter(action.table)} DROP CONSTRAINT ${quoteName(action.key.name)}`,
      };
    case "drop table":
      return {
        what: `drop ${action.table.name}`,
        why: "which --fresh creates anew",
        sql: `DROP TABLE ${quoteTable(action.table)}`,
      };
    case "truncate": {
      const names = action.tables.map(({ name }) => name);
      return {
        what: `empty ${names.join(", ")}`,
        why: "as --fresh asks",
        sql: `TRUNCATE ${action.tables.map(rowsOf).join(", ")}`,
      };
    }
    case "add key":
      return {
        what: `give ${action.table.name} its key`,
        why: "which it was created without",
        sql: action.planned ?? `${alter(action.table)} ADD PRIMARY KEY (${action.columns.map(quoteName).join(", ")})`,
      };
    case "drop origins": {
      const { table, columns, indexes } = action;
      return {
        what: `drop the origins of ${table.name}`,
        why: "since nothing follows them any more",
        sql: [
          ...indexes.map((index) => `DROP INDEX ${quoteBeside(table, index)}`),
          ...columns.map((column) => `${alter(table)} DROP COLUMN ${quoteName(column)}`),
        ].join(";\n"),
      };
    }
    case "validate foreign key":
      return {
        what: `validate the foreign key ${action.name} of ${action.table.name}`,
        why: "now that the load is over",
        sql: `${alter(action.table)} VALIDATE CONSTRAINT ${quoteName(action.name)}`,
      };
    case "move sequence": {
      const { table, sequence, sourceValue } = action;
      const [column, source] = [quoteName(action.column), sourceValue === undefined ? "NULL" : quoteText(sourceValue)];
      return {
        what: `move the sequence ${sequence} forward`,
        why: "past the loaded ids and the source's own",
        // Until a sequence is first called, `last_value` is the next value and not the last.
        sql: `SELECT setval(seqrelid, least(greatest(furthest, seqmin), seqmax)::bigint)
          FROM pg_sequence, ${sequence} AS position,
            (SELECT min(${column})::numeric AS lowest, max(${column})::numeric AS highest FROM ${quoteTable(table)}) AS loaded,
            LATERAL (SELECT CASE WHEN seqincrement > 0 THEN greatest(highest, ${source}::numeric) ELSE lowest END AS furthest) AS used
          WHERE seqrelid = ${quoteText(sequence)}::regclass
            AND sign(seqincrement::numeric) * (furthest - last_value) >= is_called::integer`,
      };
    }
  }
}

function alter(table: Table): string {
  return `ALTER TABLE ${quoteTable(table)}`;
}

function indexOn(table: Table, columns: readonly string[]): string {
  return `ON ${quoteTable(table)} (${columns.join(", ")})`;
}

/** An index that lasts as long as the load: what follows `CREATE`, and how to drop it. Errors show its `suffix`. */
function loadIndex(table: Table, definition: string, suffix = ""): { readonly index: string; readonly undo: Change } {
  const name = `_ferry_load_${createHash("sha256").update(definition).digest("hex").slice(0, 16)}${suffix}`;
  return {
    index: `INDEX IF NOT EXISTS ${quoteName(name)} ${definition}`,
    undo: { kind: "added index", name, statement: `DROP INDEX IF EXISTS ${quoteBeside(table, name)}` },
  };
}

function withComment(statement: string, object: string, comment: string | null): string {
  return comment === null ? statement : `${statement}; COMMENT ON ${object} IS ${quoteText(comment)}`;
}
