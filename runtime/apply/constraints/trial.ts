import type { DatabaseError } from "pg";
import { quoteText } from "../../postgres/index.js";
import { proposedRows, SUSPECTS } from "./suspects.js";
import type { TriedTarget } from "./tried-targets.js";

/** The parts of Postgres's error that say why it refused a row. */
export type Refusal = Pick<
  DatabaseError,
  "code" | "message" | "detail" | "schema" | "table" | "column" | "constraint" | "where"
>;

export interface Verdict {
  readonly record: number;
  /** Which of the tried targets refused it. */
  readonly nth: number;
  /** Null if the record was taken. */
  readonly refusal: Refusal | null;
}

/** Of a class that Postgres leaves to applications. */
const TAKEN = "ZF000";

const DIAGNOSTICS = {
  code: "RETURNED_SQLSTATE",
  message: "MESSAGE_TEXT",
  detail: "PG_EXCEPTION_DETAIL",
  schema: "SCHEMA_NAME",
  table: "TABLE_NAME",
  column: "COLUMN_NAME",
  constraint: "CONSTRAINT_NAME",
} satisfies Record<Exclude<keyof Refusal, "where">, string>;

/**
 * Statements that insert the suspects one by one, in source order, until more than `most` are refused. The last gives a
 * `Verdict` for each. The caller rolls them back.
 */
export function trial(targets: readonly TriedTarget[], most: number): string[] {
  const suspectRows = targets.flatMap((_, nth) => [
    `CREATE TEMP TABLE _ferry_suspect_${nth} AS
     SELECT * FROM ${proposedRows(nth)} WHERE _ferry_record IN (TABLE ${SUSPECTS})`,
    `CREATE INDEX ON _ferry_suspect_${nth} (_ferry_record)`,
  ]);
  const inserts = targets.map(
    ({ insert: { table, columns, onConflict } }, nth) => `_ferry_nth := ${nth};
      INSERT INTO ${table} (${columns}) OVERRIDING SYSTEM VALUE
      SELECT ${columns} FROM _ferry_suspect_${nth} WHERE _ferry_record = _ferry_tried ${onConflict};`,
  );
  const parts = Object.entries(DIAGNOSTICS);
  // More than 64 subtransactions that have written and last would slow the whole server. So a record that is taken is
  // undone as well, and inserted again outside its own.
  const body = `#variable_conflict use_column
    DECLARE _ferry_refused integer := 0; ${parts.map(([name]) => `_ferry_${name} text;`).join(" ")}
    BEGIN
      FOR _ferry_tried IN SELECT DISTINCT _record FROM ${SUSPECTS} ORDER BY _record LOOP
        BEGIN
          ${inserts.join("\n")}
          RAISE SQLSTATE '${TAKEN}';
        EXCEPTION WHEN SQLSTATE '${TAKEN}' THEN
          ${inserts.join("\n")}
          _ferry_refusal := NULL;
        WHEN integrity_constraint_violation THEN
          GET STACKED DIAGNOSTICS ${parts.map(([name, item]) => `_ferry_${name} = ${item}`).join(", ")};
          _ferry_refusal := json_build_object(${parts.map(([name]) => `'${name}', nullif(_ferry_${name}, '')`).join(", ")});
          _ferry_refused := _ferry_refused + 1;
        END;
        RETURN NEXT;
        EXIT WHEN _ferry_refused > ${Math.min(most, 2 ** 31 - 1)};
      END LOOP;
    END`;
  return [
    ...suspectRows,
    `CREATE FUNCTION pg_temp._ferry_trial() RETURNS TABLE (_ferry_tried integer, _ferry_nth integer, _ferry_refusal json)
     LANGUAGE plpgsql AS ${quoteText(body)}`,
    `SELECT _ferry_tried AS record, _ferry_nth AS nth, json_strip_nulls(_ferry_refusal) AS refusal FROM pg_temp._ferry_trial()`,
  ];
}
