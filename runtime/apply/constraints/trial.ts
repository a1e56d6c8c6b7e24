import type { DatabaseError } from "pg";
import { quoteText } from "../../postgres/index.js";
import { proposedRows, SUSPECTS } from "./suspects.js";
import { quotedColumns } from "./target-insert.js";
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
  // More than 64 subtransactions that have written and last would slow the whole server. So a record that is taken is
  // undone as well, and inserted again outside its own.
  const loop = `FOR _ferry_tried IN SELECT DISTINCT _record FROM ${SUSPECTS} ORDER BY _record LOOP
      BEGIN
        ${inserts.join("\n")}
        RAISE SQLSTATE '${TAKEN}';
      EXCEPTION WHEN SQLSTATE '${TAKEN}' THEN
        ${inserts.join("\n")}
        _ferry_refusal := NULL;
        RETURN NEXT;
      WHEN integrity_constraint_violation THEN
        ${giveRefusal(most)}
      END;
    END LOOP;`;
  return [...suspectRows, ...verdictsOf(loop)];
}

/**
 * Statements that insert and undo every row by itself, to find those that are too big or have a value that does not
 * convert. Postgres plans each insert once, where halving plans it twice for each such row. The last gives a `Verdict`
 * for each row that is refused, until more than `most` of one target's records are. The caller rolls them back.
 */
export function trialOfValues(targets: readonly TriedTarget[], most: number): string[] {
  const loops = targets.map(({ insert }, nth) => {
    const names = quotedColumns(insert);
    // No table could hold these rows. The assignments convert what the query leaves untyped, such as a bare NULL.
    return `DECLARE _ferry_given record; _ferry_row ${insert.table}%ROWTYPE;
      BEGIN
        _ferry_nth := ${nth}; _ferry_refused := 0; _ferry_tried := NULL;
        FOR _ferry_given IN SELECT * FROM (SELECT _record, ${insert.rows}\n) AS given (_ferry_record, ${insert.columns}) LOOP
          CONTINUE WHEN _ferry_given._ferry_record = _ferry_tried;
          BEGIN
            ${names.map((name) => `_ferry_row.${name} := _ferry_given.${name};`).join("\n")}
            INSERT INTO ${insert.table} (${insert.columns}) OVERRIDING SYSTEM VALUE
            VALUES (${names.map((name) => `_ferry_row.${name}`).join(", ")}) ${insert.onConflict};
            RAISE SQLSTATE '${TAKEN}';
          EXCEPTION WHEN SQLSTATE '${TAKEN}' OR integrity_constraint_violation THEN
            NULL;
          WHEN data_exception OR program_limit_exceeded THEN
            _ferry_tried := _ferry_given._ferry_record;
            ${giveRefusal(most)}
          END;
        END LOOP;
      END;`;
  });
  return verdictsOf(loops.join("\n"));
}

/** The end of an exception handler: gives the error as a verdict, and leaves the loop after more than `most`. */
function giveRefusal(most: number): string {
  const parts = Object.entries(DIAGNOSTICS);
  return `GET STACKED DIAGNOSTICS ${parts.map(([name, item]) => `_ferry_${name} = ${item}`).join(", ")};
    _ferry_refusal := json_build_object(${parts.map(([name]) => `'${name}', nullif(_ferry_${name}, '')`).join(", ")});
    RETURN NEXT;
    _ferry_refused := _ferry_refused + 1;
    EXIT WHEN _ferry_refused > ${Math.min(most, 2 ** 31 - 1)};`;
}

/** Statements that run these loops of PL/pgSQL. The last gives their verdicts. */
function verdictsOf(loops: string): string[] {
  const variables = Object.keys(DIAGNOSTICS).map((name) => `_ferry_${name} text;`);
  const body = `#variable_conflict use_column
    DECLARE _ferry_refused integer := 0; ${variables.join(" ")}
    BEGIN
      ${loops}
    END`;
  return [
    `CREATE FUNCTION pg_temp._ferry_trial() RETURNS TABLE (_ferry_tried integer, _ferry_nth integer, _ferry_refusal json)
     LANGUAGE plpgsql AS ${quoteText(body)}`,
    `SELECT _ferry_tried AS record, _ferry_nth AS nth, json_strip_nulls(_ferry_refusal) AS refusal FROM pg_temp._ferry_trial()`,
  ];
}
