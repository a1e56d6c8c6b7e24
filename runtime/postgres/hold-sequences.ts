import type { Client } from "pg";

export interface ListedSequence {
  readonly oid: number;
  /** With its schema, as in SQL. */
  readonly name: string;
  readonly owner: string;
  /** The role may alter it, and so hold it. */
  readonly owned: boolean;
  /** The role may call `nextval` or `setval` on it. */
  readonly usable: boolean;
  readonly increment: string;
}

const SEQUENCES = `
  SELECT seqrelid AS oid, format('%s.%I', relnamespace::regnamespace, relname) AS name, relowner::regrole::text AS owner,
    pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relnamespace, 'USAGE') AS owned,
    has_sequence_privilege(seqrelid, 'USAGE, UPDATE') AS usable, seqincrement::text AS increment
  FROM pg_sequence JOIN pg_class ON pg_class.oid = seqrelid WHERE relpersistence <> 't' ORDER BY seqrelid`;

/** Every sequence of the database. */
export async function listSequences(client: Client): Promise<ListedSequence[]> {
  return (await client.query<ListedSequence>(SEQUENCES)).rows;
}

/**
 * Makes what `nextval` and `setval` do to these sequences part of the transaction, so that a rollback undoes it. An
 * altered sequence is a new copy until the commit, even if nothing about it changes. Other sessions' `nextval` waits.
 */
export async function holdSequences(client: Client, sequences: readonly ListedSequence[]): Promise<void> {
  const statements = sequences.map(({ name, increment }) => `ALTER SEQUENCE ${name} INCREMENT BY ${increment}`);
  if (statements.length > 0) await client.query(statements.join(";\n"));
}
