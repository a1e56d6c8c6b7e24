import { templates } from "#generated/templates-targets.js";
import type { Dialect } from "../../core/dialects/index.js";
import { schemaOf } from "../../models/core/index.js";
import type { QueryContext, Relation } from "../../models/lower/index.js";
import { keyParts, removeOutdated, sameParts } from "../../models/lower/silver/index.js";
import { allOf, code, layOut, oneLine, parenthesized, printQuery, type Query, type Sql, sql } from "../../sql/index.js";
import { FRESH, keepingStored, refuseStrays, versionedColumns, wholeKey } from "../sql/index.js";
import type { DbtNodes } from "./dbt-nodes.js";
import { configBlock, jinjaCall, type JinjaData, jinjaText, jinjaValue } from "./jinja.js";

/** A relation's model, or its snapshot: the path and the text. */
export function dbtModel(relation: Relation, nodes: DbtNodes, context: QueryContext): [string, string] {
  const { input } = nodes;
  const node = nodes.nameOf(relation);
  const { dialect } = context;
  const { layer, name } = relation.name;
  const schema = schemaOf(layer === "gold" ? "gold" : "silver", input.prefix);
  const printed = (query: Query): string => jinjaText(printQuery(query));
  // Projects share the quality mart, so each signs its own counts, and replaces those that it signed before.
  const signature = relation.role === "quality" ? dialect.string(`${input.name}:`) : undefined;
  const rows = relation.select(signature ? { ...context, runId: sql`${signature} || ${context.runId}` } : context);
  const selectOver = relation.selectOver ? printed(relation.selectOver(context, jinjaValue("this"))) : false;
  if (relation.materialization === "history") {
    const config = configBlock({ schema, alias: name, ...snapshotSettings(relation, dialect) });
    return [
      `snapshots/${node}.sql`,
      templates["dbt/snapshot"]({ name: node, config, select: printed(rows), selectOver }),
    ];
  }
  const stored = isIncremental(relation)
    ? incrementalSettings(relation, node, signature, context)
    : { materialized: "table" };
  const text = templates["dbt/model"]({
    config: configBlock({
      schema,
      ...(node !== name && { alias: name }),
      ...stored,
      ...(nodes.isPublic(relation) && { access: "public" }),
    }),
    select: printed(rows),
    selectOver,
    fresh: jinjaText(layOut(code`WITH ${FRESH} AS ${parenthesized(rows)}`)),
    keepingStored: relation.keepStored
      ? printed(keepingStored(relation, jinjaValue("this"), input.silver, context))
      : false,
  });
  return [`models/${schema}/${node}.sql`, text];
}

/** A table that projects share is incremental too, so that each leaves the others' rows. */
export function isIncremental({ materialization, sharing }: Relation): boolean {
  return materialization.startsWith("incremental") || sharing !== undefined;
}

/** The macros that run, in this order, before an incremental model is written. */
export function preHooks(
  relation: Relation,
  table: string,
  context: QueryContext,
): Record<"name" | "table" | "purpose" | "statement", string>[] {
  const hooks = [
    {
      name: `ferryc_remove_outdated_${table}`,
      purpose: "removes the stored rows that are out of date and that the write would leave",
      statement: removeOutdated(relation, jinjaValue("this"), context),
    },
    {
      name: `ferryc_refuse_strays_${table}`,
      purpose: "stops the build if rows that came alone would replace a stored partition",
      statement: refuseStrays(relation, jinjaValue("this"), context),
    },
  ];
  return hooks.flatMap(({ statement, ...hook }) =>
    statement ? [{ ...hook, table, statement: jinjaText(printQuery(statement)) }] : [],
  );
}

function snapshotSettings(relation: Relation, dialect: Dialect): Record<string, JinjaData> {
  const versioned = versionedColumns(relation);
  const fields = versioned.map(({ name, type, renamedFrom }) => ({
    name,
    type: dialect.typeName(type),
    ...(renamedFrom && { renamed_from: renamedFrom.value }),
  }));
  const key = relation.key.map((name) => dialect.ident(name));
  return {
    unique_key: wholeKey(relation.key, dialect),
    strategy: "check",
    ...(relation.mirrors && { hard_deletes: "invalidate" }),
    check_cols: versioned.map(({ name }) => dialect.ident(name)),
    snapshot_meta_column_names: { dbt_valid_from: "valid_from", dbt_valid_to: "valid_to" },
    pre_hook: `{{ ${jinjaCall("ferryc_follow_fields", fields)} }}`,
    post_hook: `{{ ${jinjaCall("ferryc_backdate_first_versions", key.join())} }}`,
  };
}

/** dbt's own strategies match no null, and replace either keys or partitions, never both. */
function incrementalSettings(
  relation: Relation,
  node: string,
  signature: Sql | undefined,
  context: QueryContext,
): Record<string, JinjaData> {
  const { dialect } = context;
  const hooks = preHooks(relation, node, context).map(({ name }) => `{{ ${name}() }}`);
  const partitions = relation.materialization === "incremental_by_partition" ? [relation.partitionBy] : [];
  // Trino takes no alias in DELETE, so the table goes by its bare name.
  const own = dialect.ident(relation.name.name);
  return {
    materialized: "incremental",
    incremental_strategy: "ferryc_replace",
    unique_key: relation.key.map((name) => dialect.ident(name)),
    incremental_predicates: [
      ...[...partitions, keyParts(relation)].map((parts) =>
        oneLine(allOf(sameParts(relation.columns, parts, own, FRESH, dialect))),
      ),
      ...(signature ? [sql`starts_with(${own}.run_id, ${signature})`] : []),
    ],
    on_schema_change: "fail",
    // Bronze may no longer have the stored rows.
    full_refresh: false,
    ...(hooks.length > 0 && { pre_hook: hooks }),
  };
}
