import type { Dialect } from "../../../core/dialects/index.js";
import { aliased, select, type Sql, sql, subquery, table, tableAt, union } from "../../../sql/index.js";
import { type Entity, isMerged, keyColumns, rowIdType, type Rule } from "../../resolve/silver/index.js";
import type { Audit } from "../index.js";
import { evaluatedRows, FLAGS } from "./evaluated-rows.js";
import { canViolate, MAPPED, type MappedEntity, mappedRows } from "./mapped-rows.js";

/** The key, and then these other columns, each once. */
export function keyAnd(entity: Pick<Entity, "key">, dialect: Dialect, ...others: readonly string[]): Sql[] {
  return [...new Set([...entity.key, ...others])].map((name) => dialect.ident(name));
}

/** The blocking audits of a mapped entity's own table. */
export function entityAudits(entity: MappedEntity): Audit[] {
  return [
    ...(entity.ingestion.length > 0 ? [ingestionAudit(entity)] : []),
    ...(isMerged(entity) ? [collisionAudit(entity)] : []),
    ...entity.rules.filter(({ disposition }) => disposition === "fail").flatMap((rule) => failAudit(entity, rule)),
    ...(entity.dedupe ? [] : [keyAudit(entity)]),
  ];
}

function ingestionAudit(entity: MappedEntity): Audit {
  const source = isMerged(entity) ? [sql`_source`] : [];
  const identity = [...source, sql`_source_row_id`];
  const isWhole = sql`_load_id IS NOT NULL AND _ingested_at IS NOT NULL AND _source_row_id IS NOT NULL`;
  return {
    name: `${entity.name}_ingestion_metadata`,
    blocking: true,
    beforeBuild: true,
    description:
      "Each source row needs a `_load_id`, a timestamp in `_ingested_at`, and a `_source_row_id` of its own.",
    violations(context) {
      // Postgres groups many distinct ids fastest by one plain sort, which it does not choose unasked.
      const rowId = aliased(context.dialect.ordered(sql`_source_row_id`, rowIdType(entity)), sql`_source_row_id`);
      const sorted = select({
        columns: [...source, rowId, sql`${isWhole} AS _is_whole`],
        from: table(MAPPED),
        orderBy: identity,
      });
      return select({
        with: mappedRows(entity, context, { fields: [] }).queries,
        columns: [...identity, sql`count(*) AS _rows`],
        from: subquery(sorted, "sorted"),
        groupBy: identity,
        having: sql`count(*) > 1 OR NOT bool_and(_is_whole)`,
      });
    },
  };
}

function collisionAudit(entity: MappedEntity): Audit {
  return {
    name: `${entity.name}_source_collision`,
    blocking: true,
    beforeBuild: true,
    description: "No key may come from two sources. Keep their keys apart, with `prepend` if need be.",
    violations(context) {
      const key = keyAnd(entity, context.dialect);
      return select({
        with: mappedRows(entity, context, { fields: keyColumns(entity) }).queries,
        columns: [...key, sql`min(_source) AS _source`, sql`max(_source) AS _other_source`],
        from: table(MAPPED),
        groupBy: key,
        having: sql`min(_source) <> max(_source)`,
      });
    },
  };
}

/** None if neither a new row nor a stored one can violate the rule. */
function failAudit(entity: MappedEntity, rule: Rule): Audit[] {
  const keepsRows = entity.scd === "type2" || entity.materialization !== "full";
  const shown = [...("field" in rule ? [rule.field] : []), ...entity.ingestion.slice(-1).map(({ name }) => name)];
  const audit: Audit = {
    name: `${entity.name}_${rule.name}`,
    blocking: true,
    beforeBuild: !keepsRows,
    description: `No row may violate \`${rule.name}\`, whose \`on_fail\` is \`fail\`.`,
    violations(context, self) {
      const { dialect } = context;
      const searched = [
        ...(canViolate(entity, rule) ? [context.shared(evaluatedRows(entity), "evaluated")] : []),
        ...(keepsRows ? [tableAt(self)] : []),
      ];
      const [columns, where] = [keyAnd(entity, dialect, ...shown), [dialect.hasAnyName(FLAGS, [rule.name])]];
      return union(searched.map((from) => select({ columns, from, where })));
    },
  };
  return keepsRows || canViolate(entity, rule) ? [audit] : [];
}

function keyAudit(entity: Entity): Audit {
  return {
    name: `${entity.name}_key_unique`,
    blocking: true,
    description: "No two rows may share a key. If the source repeats keys, say which row to keep with `dedupe`.",
    violations({ dialect }, self) {
      const key = keyAnd(entity, dialect);
      const where = entity.scd === "type2" ? [sql`valid_to IS NULL`] : [];
      return select({
        columns: [...key, sql`count(*) AS _rows`],
        from: tableAt(self),
        where,
        groupBy: key,
        having: sql`count(*) > 1`,
      });
    },
  };
}
