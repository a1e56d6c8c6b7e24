import { EXIT, FerryError } from "../common/index.js";
import type { PlanInput } from "../plan/index.js";
import { NeedsStaging, quoteRelation, type RolledBackSession, sqlState } from "../postgres/index.js";
import type { Source } from "../records/index.js";
import type { Database } from "../sources/index.js";
import { isWrittenByPlan } from "../work/index.js";
import { overriding } from "./override-source.js";

// A transaction keeps a lock on all that it has written or altered. A view may show any of that.
const TOUCHED = `
  WITH RECURSIVE shown (oid) AS (
    SELECT to_regclass($1)::oid
    UNION
    SELECT below FROM shown, LATERAL (
      SELECT inhrelid FROM pg_inherits WHERE inhparent = shown.oid
      UNION ALL
      SELECT refobjid FROM pg_rewrite JOIN pg_depend ON (classid, objid) = ('pg_rewrite'::regclass, pg_rewrite.oid)
      WHERE ev_class = shown.oid AND refclassid IN ('pg_class'::regclass, 'pg_proc'::regclass)) AS next (below)
  ), locked AS (
    SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND mode NOT IN ('AccessShareLock', 'RowShareLock')
  )
  SELECT EXISTS (SELECT FROM shown WHERE oid IN (TABLE locked))
      OR EXISTS (SELECT FROM shown JOIN pg_proc USING (oid) WHERE has_table_privilege(to_regclass($1), 'SELECT')) AS rows,
    EXISTS (
      SELECT FROM pg_sequence WHERE seqrelid IN (TABLE locked) AND seqrelid IN (
        SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND refobjid = to_regclass($1)
        UNION ALL
        SELECT refobjid FROM pg_attrdef JOIN pg_depend ON (classid, objid) = ('pg_attrdef'::regclass, pg_attrdef.oid)
        WHERE adrelid = to_regclass($1))) AS sequences`;

const NO_SUCH_RIGHT = "42501";

/**
 * A Postgres source in the database that a session is writing to. No other connection can see what the session has
 * written, and some would wait for its locks for ever, so the tables that it has touched are read through it.
 */
export async function seeingOwnWrites(
  outside: Source,
  { name, schema }: Database,
  session: RolledBackSession,
): Promise<Source> {
  const { PostgresSource } = await import("../sources/postgres/read/index.js");
  const connect = async () => session.reader();
  const nothing = async (): Promise<void> => {};
  const server = { name, schema, connect, connectForLog: connect, release: nothing, keepClients() {}, close: nothing };
  const inside: Source = new PostgresSource(server, undefined);
  const readInside = new Set<PlanInput>();

  async function touched(input: PlanInput): Promise<{ readonly rows?: boolean; readonly sequences?: boolean }> {
    if (input.shape !== "rows") return {};
    const relation = quoteRelation({ schema: input.relation.schema ?? schema, name: input.relation.name });
    try {
      return (await session.reader().query(TOUCHED, [relation])).rows[0];
    } catch (error) {
      // The sink's role has written nothing in a schema that it may not use.
      if (sqlState(error) === NO_SUCH_RIGHT) return {};
      throw error;
    }
  }

  /** The source to ask about an entity, and the options for it. The session cannot join a snapshot. */
  async function route<Options>(input: PlanInput, options: Options): Promise<[Source, Options]> {
    if (!readInside.has(input) && !(await touched(input)).rows) return [outside, options];
    readInside.add(input);
    return [inside, { ...options, snapshot: undefined }];
  }

  return overriding(outside, {
    async inspect(input, options) {
      const [source] = await route(input, options);
      return source.inspect(input, options);
    },
    async partition(input, rows, given) {
      const [source, options] = await route(input, given);
      return source.partition(input, rows, options);
    },
    async *read(input, selection, given) {
      const [source, options] = await route(input, given);
      yield* source.read(input, selection, options);
    },
    copyOut(input, extract, range, options) {
      // The connection cannot copy out while it copies in.
      if (readInside.has(input) || !outside.copyOut) return { [Symbol.asyncIterator]: () => ({ next: needsStaging }) };
      return outside.copyOut(input, extract, range, options);
    },
    countFiltered: undefined,
    async isIndexed(input, field) {
      const [source] = await route(input, {});
      return (await source.isIndexed?.(input, field)) ?? false;
    },
    async sequence(input, column) {
      const { rows, sequences } = await touched(input);
      return (rows || sequences ? inside : outside).sequence?.(input, column);
    },
  });
}

/** A connector's own source on a sink would find the tables that the run has written as they were before. */
export function blindToOwnWrites(source: Source, name: string): Source {
  return overriding(source, {
    copyOut: undefined,
    countFiltered: undefined,
    read(input, selection, options) {
      if (!isWrittenByPlan(input)) return source.read(input, selection, options);
      const message = `not tried: a dry run cannot read what it has written to \`${name}.${input.entity}\``;
      const help = "run the flow that writes it, and then try this one with --flow";
      throw new FerryError({ code: "F0666", exit: EXIT.checkFailed, message, help });
    },
  });
}

function needsStaging(): Promise<never> {
  return Promise.reject(new NeedsStaging());
}
