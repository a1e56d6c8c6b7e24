import type { Field, PlanFlow, PlanInput } from "../../../runtime/plan/index.js";
import { code, column, command, nameList, select, table as tableOf, tableName } from "../../sql/index.js";
import { layoutOf } from "../analyse/index.js";
import { fieldNamed, type Input, mayBeWider, stagedType, withoutLength } from "../ir/index.js";
import { namesOf } from "./expressions.js";
import type { FlowFiles, FlowStep } from "./flow-files.js";
import { addedOrigin } from "./origins.js";
import type { Tables } from "./tables.js";
import { sourceAggregates } from "./totals.js";

/** Describes how an entity gets into `table`, and writes its query to `extract.sql` if it is Postgres's. */
export function emitInput(tables: Tables, input: Input, table: string, files: FlowFiles): PlanInput {
  const { connection, entity, schema, staging } = input;
  const layout = layoutOf(tables.flow);
  const common = { connection, entity, key: schema.key };
  if (staging.shape === "documents") {
    return {
      shape: "documents",
      ...common,
      staging: layout.documentTable(staging, (one) =>
        one === staging ? table : (tables.staged.get(one)?.name ?? table),
      ),
    };
  }
  const [fields, withoutNul] = [layout.fields(staging), layout.withoutNul(staging)];
  return {
    shape: "rows",
    ...common,
    table,
    columns: namesOf(fields),
    extract: isPlain(input) ? undefined : files.add(extractStep(`read ${input.alias}`, input, fields)),
    notesUnfit: isPlain(input) || undefined,
    withoutNul: withoutNul.length > 0 ? withoutNul : undefined,
    locked: input.writtenAs === undefined ? schema : undefined,
    relation: sourceRelation(input),
    only: input.only || undefined,
    everyColumn: layout.everyColumn(staging),
  };
}

function isPlain({ staging }: Input): boolean {
  return staging.shape === "rows" && staging.isPlain === true;
}

function sourceRelation({ schema, entity }: Input): { readonly schema?: string; readonly name: string } {
  return schema.relation ?? { name: entity };
}

function extractStep(name: string, input: Input, fields: readonly Field[]): FlowStep {
  const columns = fields.map((field) => ({
    name: field.name,
    value: code`${column("source", field.name)}::${withoutLength(stagedType(field))}`,
  }));
  const includes = input.schema.includes?.length && !input.only ? `, with ${input.schema.includes.join(", ")}` : "";
  return {
    file: "extract",
    name,
    note: `${input.staging.label}${includes}`,
    statements: [
      select({ columns, from: tableOf({ ...sourceRelation(input), only: input.only }, "source"), layout: "listed" }),
    ],
  };
}

/** For a flow that only copies a table's columns as they are, the two ends of a `COPY` that needs no staging. */
export function emitDirectCopy({ flow }: Tables, files: FlowFiles): PlanFlow["directCopy"] {
  const { driver, targets, joins, where, config } = flow;
  const { staging } = driver;
  const [target, ...others] = targets;
  if (!target || others.length > 0 || joins.length > 0 || where.length > 0 || config.mode !== "insert")
    return undefined;
  if (target.where.length > 0 || target.config.distinct || target.rows.path.length > 0) return undefined;
  if (addedOrigin(flow, target).length > 0 || target.columns.some(({ reference }) => reference)) return undefined;
  if (sourceAggregates(flow).length > 0 || (target.key.length > 0 && !target.keyMayRepeatWhen)) return undefined;
  const fields = target.columns.flatMap(({ copies, postgresType }) => {
    const field = fieldNamed(staging.type, copies);
    // An enum's labels travel as text does, but an array names the type of its elements.
    return field && (stagedType(field) === postgresType || field.type.kind === "enum") ? [field] : [];
  });
  if (fields.length < target.columns.length) return undefined;
  if (fields.some((field) => staging.shape === "rows" && mayBeWider(staging, field))) return undefined;
  // A source of plain rows sends the columns that it would stage, so each must go to exactly one of the target's.
  const sent = isPlain(driver) ? layoutOf(flow).fields(staging) : undefined;
  const filled = sent?.flatMap(({ name }) => target.columns.find(({ copies }) => copies === name) ?? []);
  if (sent && (filled?.length !== sent.length || sent.length !== fields.length)) return undefined;
  const { table } = target.config;
  return {
    extract: sent ? undefined : files.add(extractStep(`copy ${driver.alias}`, driver, fields)),
    into: files.add({
      file: "load",
      name: `copy into ${table}`,
      note: "Every column is copied unchanged, so into a new table this runs in place of all other steps.",
      target: table,
      statements: [
        command(
          code`COPY ${tableName(target.sqlName)} ${nameList(namesOf(filled ?? target.columns))} FROM STDIN (FORMAT binary)`,
        ),
      ],
    }),
  };
}
