import type { LandedTable, LeftBehind, Plan, Script } from "../../../runtime/plan/index.js";
import { INGESTION_COLUMNS } from "../../config/index.js";
import { RESERVED_ENTITIES, RESERVED_MEMBERS } from "../../models/core/index.js";
import { SYSTEM_COLUMNS } from "../document-columns.js";
import { configName, Names, snakeCase } from "../names.js";
import { type FieldType, fieldType } from "./field-type.js";
import { type Bronze, bronzeOf } from "./landed-tables.js";

export interface ModelsDraft {
  readonly entities: readonly EntityDraft[];
  readonly relationships: readonly RelationshipDraft[];
  readonly leftBehind: readonly LeftBehind[];
}

export interface EntityDraft {
  readonly name: string;
  /** The target that it is built from. */
  readonly source: string;
  readonly holdsAllRows: boolean;
  /** In the key's order. */
  readonly key: readonly FieldDraft[];
  /** With the key's. */
  readonly fields: readonly FieldDraft[];
  readonly unmapped: readonly string[];
}

export interface FieldDraft extends FieldType {
  readonly name: string;
  readonly column: string;
}

export interface RelationshipDraft {
  readonly name: string;
  readonly from: string;
  readonly to: string;
  readonly via: ReadonlyMap<string, string>;
  readonly cardinality: "many_to_one" | "one_to_one";
}

/** It leaves room for what the names of an entity's other tables add. */
const LONGEST_ENTITY_NAME = 44;

/** An entity for each target on a connection, and a relationship for each foreign key. `landed` is by target. */
export function draftModels(
  plan: Plan,
  scripts: readonly Script[],
  connection: string,
  landed: ReadonlyMap<string, LandedTable>,
): ModelsDraft {
  const all = bronzeOf(plan, scripts, connection, landed);
  const usable = all.filter((bronze) => obstacleOf(bronze) === undefined);
  const named = new Names(RESERVED_ENTITIES).takeAll(
    usable.map((bronze) => {
      const wanted = configName(bronze.target.table, "entity").slice(0, LONGEST_ENTITY_NAME).replace(/_$/, "");
      return {
        bronze,
        spelled: bronze.target.table,
        wanted: RESERVED_ENTITIES.includes(wanted) ? `${wanted}_entity` : wanted,
      };
    }),
  );
  const entities = new Map(named.map(({ bronze, name }) => [bronze.target.table, entityOf(name, bronze)]));
  const { relationships, leftBehind: unlinked } = relationshipsOf(usable, entities);
  const elsewhere = plan.flows.filter(({ sink }) => sink !== connection);
  return {
    entities: [...entities.values()],
    relationships,
    leftBehind: [
      ...elsewhere.flatMap(({ sink, targets }) =>
        targets.map(({ table }) => ({
          kind: "table",
          name: `${sink}.${table}`,
          reason: `models are built on \`${connection}\` alone`,
        })),
      ),
      ...all.flatMap(leftOf),
      ...unlinked,
    ],
  };
}

function obstacleOf({ target, key }: Bronze): string | undefined {
  if (target.only) return "a model would read the rows of the tables that inherit from it too";
  return key.length > 0 ? undefined : "an entity needs a key: give the target `key` or `ingestion_metadata: true`";
}

function leftOf(bronze: Bronze): LeftBehind[] {
  const { target, landed } = bronze;
  const reason = obstacleOf(bronze);
  if (reason) return [{ kind: "table", name: target.table, reason }];
  const written = new Set(target.columns.map(({ name }) => name));
  return (landed?.columns ?? []).flatMap((name) => {
    const left = { kind: "column", name: `${target.table}.${name}` };
    if (!written.has(name)) return { ...left, reason: "a model reads only what a flow writes" };
    if (!landed?.beyondJsonb.includes(name)) return [];
    return { ...left, reason: "it has a value that `jsonb` cannot hold, such as one with `\\u0000`" };
  });
}

function entityOf(name: string, { target, landed, key, isWhole }: Bronze): EntityDraft {
  const hasMetadata = INGESTION_COLUMNS.every((own) => target.columns.some((column) => column.name === own));
  const isMetadata = (column: string): boolean =>
    hasMetadata && INGESTION_COLUMNS.includes(column) && !key.includes(column);
  const columns = target.columns.filter(({ name }) => !isMetadata(name) && !landed?.beyondJsonb.includes(name));
  const fields = new Names([...RESERVED_MEMBERS, ...SYSTEM_COLUMNS])
    .takeAll(columns.map((column) => ({ column, spelled: column.name, wanted: snakeCase(column.name) || "field" })))
    .map(({ name, column }) => ({ name, column: column.name, ...fieldType(column, landed?.numbers.get(column.name)) }));
  return {
    name,
    source: target.table,
    holdsAllRows: isWhole,
    key: key.flatMap((column) => fields.filter((field) => field.column === column)),
    fields,
    unmapped: target.columns.map((column) => column.name).filter(isMetadata),
  };
}

function relationshipsOf(
  tables: readonly Bronze[],
  entities: ReadonlyMap<string, EntityDraft>,
): Pick<ModelsDraft, "relationships" | "leftBehind"> {
  // The plan, a script and the sink may all name one foreign key.
  const [found, leftBehind] = [new Map<string, Omit<RelationshipDraft, "name">>(), new Map<string, LeftBehind>()];
  const fieldsFor = (entity: EntityDraft | undefined, columns: readonly string[]): FieldDraft[] =>
    columns.flatMap((column) => entity?.fields.filter((field) => field.column === column) ?? []);
  for (const { target, links } of tables) {
    for (const { columns, to, toColumns } of links) {
      const [near, far] = [entities.get(target.table), entities.get(to)];
      const [from, onto] = [fieldsFor(near, columns), toColumns ? fieldsFor(far, toColumns) : (far?.key ?? [])];
      const name = `${target.table}(${columns.join(", ")}) to ${to}`;
      const leave = (reason: string): unknown => leftBehind.set(name, { kind: "foreign key", name, reason });
      const isCaseBlind = target.columns.some(
        (each) => columns.includes(each.name) && /citext/.test(each.postgresType),
      );
      if (!near || !far) leave(`${to} has no entity`);
      else if (from.length < columns.length || onto.length !== from.length) leave("one of its columns is no field");
      else if (isCaseBlind) leave("it ignores case, and a relationship does not");
      else if (!isSameSet(onto, far.key)) leave(`it does not lead to the key of ${to}`);
      else {
        const via = new Map(from.map((field, at) => [field.name, onto[at]?.name ?? ""]));
        const cardinality = isSameSet(from, near.key) ? "one_to_one" : "many_to_one";
        found.set(name, { from: near.name, to: far.name, via, cardinality });
      }
    }
  }
  const [all, names] = [[...found.values()], new Names()];
  const relationships = all.map((each) => {
    const isAlone =
      each.from !== each.to && !all.some((other) => other !== each && other.from === each.from && other.to === each.to);
    const role = isAlone ? each.to : [...each.via.keys()].join("_").replace(/_id$/, "");
    return { name: names.take(configName(`${each.from}_${role}`, "link")).name, ...each };
  });
  return { relationships, leftBehind: [...leftBehind.values()] };
}

function isSameSet(some: readonly FieldDraft[], others: readonly FieldDraft[]): boolean {
  return some.length === others.length && some.every((field) => others.includes(field));
}
