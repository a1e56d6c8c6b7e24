// What a cutover must leave, as lines of text, so that a failure shows the rows that differ.
import { NUMBERED } from "./scenario.js";

const RELATIONS = "pg_class AS c WHERE relnamespace::regnamespace::text IN ('public', 'catalogue')";
const TARGETS = `SELECT c.oid::regclass FROM ${RELATIONS} AND relkind IN ('r', 'p') AND relname !~ '^_ferry_'`;

const DEFINITIONS = `
  SELECT concat_ws(' ', relname, relkind, relpersistence, relreplident, reloptions) FROM ${RELATIONS} ORDER BY 1;
  SELECT concat_ws(' ', table_name, column_name, udt_name, character_maximum_length, is_nullable, column_default, identity_generation)
  FROM information_schema.columns WHERE table_schema IN ('public', 'catalogue') ORDER BY table_name, ordinal_position;
  SELECT concat_ws(' ', conrelid::regclass, conname, pg_get_constraintdef(oid)) FROM pg_constraint
  WHERE conrelid IN (${TARGETS}) ORDER BY 1;
  SELECT concat_ws(' ', pg_get_indexdef(indexrelid), indisvalid) FROM pg_index WHERE indrelid IN (${TARGETS}) ORDER BY 1;
  SELECT concat_ws(' ', tgrelid::regclass, tgfoid::regproc, tgenabled) FROM pg_trigger ORDER BY 1;
  SELECT concat_ws(' ', 'to restore', relation, kind, name) FROM _ferry_restore ORDER BY 1`;

export async function contentsOf(database) {
  const rowsOf = (table) => {
    const numbered = NUMBERED.filter((each) => each.startsWith(`${table}.`)).map((each) => each.split(".").at(-1));
    return `SELECT '${table} ' || (to_jsonb(t) - '{${numbered.join()}}'::text[])::text FROM ${table} AS t ORDER BY 1`;
  };
  return {
    definitions: await database.rows(DEFINITIONS),
    rows: await database.rows((await database.rows(TARGETS)).sort().map(rowsOf).join(";")),
    letters: await database.rows(
      `SELECT concat_ws(' ', flow, source_id, target, error, record) FROM _ferry_dlq ORDER BY 1`,
    ),
  };
}

/** For each column that has a sequence, the value that it gives next and the largest that the column holds. */
export async function sequencesOf(database) {
  const columns = await database.rows(`
    SELECT attrelid::regclass, attname FROM pg_attribute
    WHERE attrelid IN (${TARGETS}) AND attnum > 0 AND
      CASE WHEN NOT attisdropped THEN pg_get_serial_sequence(attrelid::regclass::text, attname) IS NOT NULL END`);
  const sequences = new Map();
  for (const [table, column] of columns.map((each) => each.split("|"))) {
    const [next, largest] = await database.rows(
      `SELECT nextval(pg_get_serial_sequence('${table}', '${column}')); SELECT coalesce(max(${column}), 0) FROM ${table}`,
    );
    sequences.set(`${table}.${column}`, { next: Number(next), largest: Number(largest) });
  }
  return sequences;
}

/** What following has left on the source. */
export function leftOn(source) {
  return source.rows(`
    SELECT slot_name FROM pg_replication_slots WHERE database = current_database();
    SELECT pubname FROM pg_publication`);
}
