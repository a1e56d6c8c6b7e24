import type { Client } from "pg";
import { EXIT, FerryError } from "../common/index.js";
import { type ListedSequence, listSequences } from "../postgres/index.js";

// `written` has the tables that a write to one of $1 can reach by itself, and `parts` what is evaluated for their rows.
// Code that is not Postgres's own or an extension's C may call any sequence, and says so nowhere.
const REACH = `
  WITH RECURSIVE written (oid) AS (
    SELECT to_regclass(name)::oid FROM unnest($1::text[]) AS name
    UNION
    SELECT reached FROM written, LATERAL (
      SELECT inhrelid FROM pg_inherits WHERE inhparent = written.oid
      UNION ALL
      SELECT conrelid FROM pg_constraint WHERE confrelid = written.oid AND (confdeltype NOT IN ('a', 'r') OR confupdtype NOT IN ('a', 'r'))
    ) AS next (reached)
  ), types (oid) AS (
    SELECT atttypid FROM pg_attribute WHERE attrelid IN (TABLE written)
    UNION SELECT typbasetype FROM pg_type JOIN types USING (oid)
  ), parts (class, oid) AS (
    SELECT 'pg_attrdef'::regclass, oid FROM pg_attrdef WHERE adrelid IN (TABLE written)
    UNION ALL SELECT 'pg_type'::regclass, oid FROM types
    UNION ALL SELECT 'pg_constraint'::regclass, oid FROM pg_constraint
      WHERE contype = 'c' AND (conrelid IN (TABLE written) OR contypid IN (TABLE types))
    UNION ALL SELECT 'pg_trigger'::regclass, oid FROM pg_trigger
      WHERE tgrelid IN (TABLE written) AND NOT tgisinternal AND tgenabled IN ('O', 'A')
        AND NOT tgrelid IN (SELECT to_regclass(name) FROM unnest($2::text[]) AS name WHERE to_regclass(name) IS NOT NULL)
  ), used AS (
    SELECT refclassid, refobjid FROM pg_depend JOIN parts ON (classid, objid) = (class, oid)
  ), code AS (
    SELECT pg_proc.oid, prosecdef, proowner FROM pg_proc JOIN pg_language ON pg_language.oid = prolang
    WHERE pg_proc.oid IN (SELECT refobjid FROM used WHERE refclassid = 'pg_proc'::regclass)
      AND (prorettype = 'trigger'::regtype OR (lanname NOT IN ('c', 'internal') AND provolatile <> 'i'))
  )
  SELECT
    ARRAY(SELECT refobjid FROM used WHERE refclassid = 'pg_class'::regclass) AS named,
    ARRAY(SELECT objid FROM pg_depend
      WHERE (classid, refclassid, deptype) = ('pg_class'::regclass, 'pg_class'::regclass, 'i') AND refobjid IN (TABLE written)) AS identities,
    ARRAY(SELECT objid FROM pg_depend
      WHERE (classid, refclassid, deptype) = ('pg_class'::regclass, 'pg_class'::regclass, 'a') AND refobjid IN (TABLE written)) AS serials,
    ARRAY(SELECT seqrelid FROM pg_sequence, code
      WHERE prosecdef AND has_sequence_privilege(proowner, seqrelid, 'USAGE, UPDATE')) AS "ofDefiners",
    coalesce(
      (SELECT min('the function ' || oid::regproc::text) FROM code),
      (SELECT min('a rule of ' || ev_class::regclass::text) FROM pg_rewrite WHERE ev_class IN (TABLE written) AND ev_type <> '1'),
      (SELECT min('a default of ' || adrelid::regclass::text) FROM pg_attrdef
       WHERE adrelid IN (TABLE written) AND pg_get_expr(adbin, adrelid) ~ '(nextval|setval)\\(\\(')) AS code,
    EXISTS (SELECT FROM pg_event_trigger WHERE evtenabled IN ('O', 'A')) AS "hasEventTriggers"`;

type Reach = Record<"named" | "identities" | "serials" | "ofDefiners", number[]> & {
  readonly code: string | null;
  readonly hasEventTriggers: boolean;
};

export interface Writes {
  readonly sink: string;
  /** As in SQL. Some may not exist. */
  readonly tables: readonly string[];
  /** Those of them whose triggers are suspended. */
  readonly withoutTriggers: readonly string[];
  readonly hasScripts: boolean;
  readonly hasSchemaData: boolean;
}

/** The sequences that a run might move. It refuses if the role could move one that it cannot hold. */
export async function reachedSequences(client: Client, writes: Writes): Promise<ListedSequence[]> {
  const { rows } = await client.query<Reach>(REACH, [writes.tables, writes.withoutTriggers]);
  const { named, identities, serials, ofDefiners, hasEventTriggers, ...found } = rows[0] as Reach;
  const code = found.code ?? (writes.hasScripts ? "a script" : writes.hasSchemaData ? "`schema_data`" : undefined);
  const reached: ListedSequence[] = [];
  for (const sequence of await listSequences(client)) {
    const { oid, usable, owned } = sequence;
    const isTargets = identities.includes(oid) || (usable && (named.includes(oid) || serials.includes(oid)));
    const isCodes = code !== undefined && (usable || ofDefiners.includes(oid));
    if (!owned && (isTargets || isCodes)) throw cannotHold(writes.sink, sequence, isTargets ? undefined : code);
    if (isTargets || isCodes || (owned && hasEventTriggers)) reached.push(sequence);
  }
  return reached;
}

function cannotHold(sink: string, { name, owner }: ListedSequence, code: string | undefined): FerryError {
  const mover = code === undefined ? "the load would move" : `${code} could move`;
  return new FerryError({
    code: "F0661",
    exit: EXIT.refused,
    message: `${mover} the sequence ${name} on \`${sink}\`, and a dry run can undo that only as its owner, ${owner}`,
    help: `connect as ${owner} or a member of it for the dry run, or try it on a copy of the database`,
  });
}
