import {
  bracketed,
  caseOf,
  code,
  exists,
  ident,
  join,
  literal,
  select,
  sql,
  type Statement,
  subquery,
  table,
} from "../../sql/index.js";
import {
  closingRows,
  divertedRows,
  isOpenReject,
  isRowOfReject,
  type MappedEntity,
  rejectsName,
  SUPERSEDED,
} from "../lower/silver/index.js";
import { holdsAllRows } from "../resolve/silver/index.js";
import type { ModelStep, PlanContext } from "./plan-context.js";

/** The step that takes redacted columns out of the rejects that were stored before they were redacted. */
export function redactRejects(entity: MappedEntity, context: PlanContext): ModelStep | undefined {
  const columns = [...new Set(entity.quarantine?.redact.map(({ column }) => column))];
  if (columns.length === 0) return undefined;
  const names = sql`ARRAY[${join(columns.map(literal))}]`;
  const statement: Statement = {
    kind: "update",
    table: context.placeOf(rejectsName(entity)),
    set: [{ name: "raw", value: sql`raw - ${names}` }],
    where: [sql`raw ?| ${names}`],
  };
  return { name: "redact earlier rejects", statements: [statement] };
}

/**
 * The step that closes the rejects of earlier runs whose keys this run has stored. A replay could not always tell: by
 * then bronze may have moved on, and history opens no version for a correction that restores the old values.
 */
export function closeRejects(entity: MappedEntity, context: PlanContext): ModelStep {
  const { dialect } = context;
  const rejects = context.placeOf(rejectsName(entity));
  const { joins, where } = closingRows(entity, context);
  const isOpen = isOpenReject(sql`reject`, dialect);
  const earlier = context.temporary(
    `${entity.name}_earlier_rejects`,
    "The open rejects that this run did not divert again.",
    select({
      columns: [sql`reject_id`, sql`source_relation`, sql`key_values`, sql`_source_row_id`, sql`_ingested_at`],
      from: table(rejects, "reject"),
      where: [
        ...isOpen,
        code`NOT ${exists(context.shared(divertedRows(entity), "diverted"), [isRowOfReject(entity, sql`diverted`)])}`,
      ],
    }),
  );
  const closed = select({
    columns: [sql`reject.reject_id`, { name: "is_mended", value: isRowOfReject(entity, sql`kept`) }],
    from: table(earlier, "reject"),
    joins,
    where: [exists(table(earlier)), ...where],
  });
  const whole = entity.feeds.filter(holdsAllRows).map(({ source }) => literal(source));
  const supersedeDeleted: Statement = {
    kind: "update",
    table: rejects,
    alias: "reject",
    set: [{ name: "failed_rules", value: sql`ARRAY[${literal(SUPERSEDED)}] || failed_rules` }],
    where: [
      sql`reject_id IN (SELECT reject_id FROM ${ident(earlier)})`,
      code`source_relation IN ${bracketed(whole)}`,
      ...isOpen,
    ],
  };
  const ofDeleted = whole.length > 0 ? " So is one that has been deleted from a source which holds every row." : "";
  return {
    name: "close earlier rejects",
    note: `One whose source row is now stored is resolved. One whose key came again in a later row is superseded.${ofDeleted}`,
    statements: [
      {
        kind: "update",
        table: rejects,
        alias: "stored",
        set: [
          { name: "resolved_at", value: caseOf([{ when: sql`closed.is_mended`, result: context.runTime }]) },
          {
            name: "failed_rules",
            value: caseOf([{ when: sql`closed.is_mended`, result: sql`failed_rules` }], {
              otherwise: sql`ARRAY[${literal(SUPERSEDED)}] || failed_rules`,
            }),
          },
        ],
        from: subquery(closed, "closed"),
        where: [sql`closed.reject_id = stored.reject_id`],
      },
      ...(whole.length > 0 ? [supersedeDeleted] : []),
    ],
  };
}
