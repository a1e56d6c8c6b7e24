import type { DataType, Field, PlanFlow } from "../../../../runtime/plan/index.js";
import { type Config, type EntityConfig, INGESTION_COLUMNS, type SourceLock } from "../../../config/index.js";
import { writtenTables } from "../../../flows/index.js";
import { type Diagnostic, error, type Located } from "../../../syntax/diagnostics/index.js";
import { type ConfigWithModels, located } from "../../read/index.js";
import type { BronzeTable } from "./feed.js";
import { boundRelation } from "./wire-step.js";

/** The tables that mappings and steps read, once each. None without a connection. */
function sourcesOf({ models: { connection, documents } }: ConfigWithModels): EntityConfig[] {
  if (!connection || !documents) return [];
  const inputs = (documents.steps ?? []).flatMap((step) => [...step.inputs.values()]);
  const names: Located<string>[] = [
    ...documents.mappings.map(({ source }) => source),
    ...inputs.flatMap((input) => {
      const relation = boundRelation(input.value);
      return relation?.layer === "bronze" ? [located(input, relation.name)] : [];
    }),
  ];
  const distinct = new Map(names.toReversed().map((name) => [name.value, name]));
  return [...distinct.values()]
    .reverse()
    .map(({ span, path, value }) => ({ span, path, connection: connection.value, entity: value, alias: value }));
}

/** The models' sources that the lock must describe: those that no flow writes. */
export function modelSourcesToLock(config: ConfigWithModels): EntityConfig[] {
  const writerOf = writtenTables(config);
  return sourcesOf(config).filter((source) => !writerOf(source));
}

/** Each source's columns: those of the flow's target that it is, or else those in the lock. */
export function bronzeTables(
  config: ConfigWithModels,
  lock: SourceLock,
  flows: readonly PlanFlow[],
): { bronze: Map<string, BronzeTable>; diagnostics: Diagnostic[] } {
  const writerOf = writtenTables(config);
  const [bronze, diagnostics]: [Map<string, BronzeTable>, Diagnostic[]] = [new Map(), []];
  const ownSchema = ownSchemaOf(config);
  for (const source of sourcesOf(config)) {
    const [name, writer] = [`${source.connection}.${source.entity}`, writerOf(source)];
    // The writers of a shared table agree on its columns' types.
    const flow = flows.find((each) => writer?.flows.some((one) => one.name === each.name));
    const target = flow?.targets.find(({ table }) => table === writer?.table);
    const locked = lock.get(name);
    if (flow && target) {
      // The table may be one that exists, which can hold the flow's text as `citext`, `char(n)` or an enum.
      const columns = columnTypes(
        target.columns.map((column) => ({
          ...column,
          declared: INGESTION_COLUMNS.includes(column.name) ? "text" : undefined,
        })),
      );
      bronze.set(source.entity, {
        relation: target.relation ?? { name: target.table },
        ownSchema,
        flows: target.sharedBy ?? [flow.name],
        isFollowed: config.follow !== undefined,
        losesRows: flows.some((each) => each.sink === flow.sink && deletesFrom(each, target.table)),
        columns,
        notNull: [...target.key, ...(target.sharedBy ? [] : notNull(target.columns))],
      });
    } else if (locked) {
      bronze.set(source.entity, {
        relation: locked.relation ?? { name: source.entity },
        ownSchema,
        columns: columnTypes(locked.fields),
        notNull: notNull(locked.fields),
      });
    } else diagnostics.push(error("F0112", source, `the lock lacks \`${name}\``, "run `ferryc discover`"));
  }
  return { bronze, diagnostics };
}

function notNull(columns: readonly Pick<Field, "name" | "nullable">[]): string[] {
  return columns.flatMap(({ name, nullable }) => (nullable ? [] : name));
}

function deletesFrom({ mode, targets }: PlanFlow, table: string): boolean {
  const target = targets.find((each) => each.table === table);
  if (mode !== "upsert" || !target) return false;
  const { parent, recordLink, columns } = target;
  return parent !== undefined || recordLink !== undefined || columns.some(({ onMissing }) => onMissing === "drop_row");
}

function ownSchemaOf({ connections, models }: Config): string | undefined {
  const connection = [...connections.values()].find(({ name }) => name === models.connection?.value);
  const schema = connection?.options.schema ?? "public";
  return typeof schema === "string" && !schema.includes("${") ? schema : undefined;
}

function columnTypes(fields: readonly Field[]): Map<string, DataType> {
  return new Map(fields.map((field) => [field.name, storedType(field)]));
}

function storedType({ type, declared }: Field): DataType {
  // `char(n)`, `citext` and the like compare in ways of their own, so only `text` itself is read without a cast.
  if (type.kind === "utf8" && declared !== "text") return { kind: "native", name: "text" };
  // Postgres has no integer that holds a `uint64`.
  if (type.kind === "int" && type.bits === 64 && !type.signed)
    return { kind: "decimal", digits: { precision: 20, scale: 0 } };
  return type;
}
