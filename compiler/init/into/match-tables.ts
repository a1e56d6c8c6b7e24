import type { ExistingTable } from "../../../runtime/plan/index.js";
import { type FlowDraft, isWritable } from "../draft.js";
import { matchColumns, namesOfField, parentLinks } from "./match-columns.js";
import { agree, formsOf, joinForms, pairUp, type Rule, sameName } from "./match-names.js";
import { type Placement, refersTo } from "./placement.js";
import { fieldsWithin, isScalar, type SourceValue } from "./source-values.js";

const BOOKKEEPING =
  /^(_prisma_migrations|schema_migrations|ar_internal_metadata|django_migrations|typeorm_metadata|SequelizeMeta|knex_migrations(_lock)?|alembic_version|flyway_schema_history)$/;

/** The columns of the table `migrations` as Laravel, TypeORM, db-migrate and postgres-migrations make it. */
const MIGRATIONS_COLUMNS = [
  "batch id migration",
  "batch migration",
  "id name timestamp",
  "id name run_on",
  "executed_at hash id name",
];

/**
 * An ORM notes in it which migrations the sink has had, which a source's table of that name must not replace. A table
 * that another refers to is data, as Django's content types are: the sink's own rows may have other ids.
 */
export function isBookkeeping(table: ExistingTable, all: readonly ExistingTable[]): boolean {
  const columns = table.columns.map(({ name }) => name).sort();
  const isNamed =
    table.name === "migrations" ? MIGRATIONS_COLUMNS.includes(columns.join(" ")) : BOOKKEEPING.test(table.name);
  return isNamed && !isReferredTo(table, all);
}

function isReferredTo(table: ExistingTable, all: readonly ExistingTable[]): boolean {
  return all.some(({ columns }) =>
    columns.some(({ references }) => references.some((reference) => refersTo(reference, table))),
  );
}

/** Something that wants a table: a record, or an array or an embedded object under its `parent`. */
export interface Claim {
  readonly flow: FlowDraft;
  readonly source: SourceValue;
  readonly parent?: Placement;
}

export interface TableMatches {
  /** Parents first. */
  readonly placements: readonly Placement[];
  readonly doubts: readonly (readonly [Claim, ExistingTable])[];
}

/** Finds a table for each record, and then for each level of what is nested in those. */
export function matchTables(records: readonly Claim[], tables: readonly ExistingTable[]): TableMatches {
  const ownName = ownNames(tables);
  const placements: Placement[] = [];
  const doubts: (readonly [Claim, ExistingTable])[] = [];
  const free = new Set(tables.filter((table) => !isBookkeeping(table, tables) && canBeTarget(table)));
  let [claims, rules] = [records, recordRules(ownName)];
  while (claims.length > 0) {
    const found = pairUp(claims, [...free], rules);
    doubts.push(...found.doubts);
    for (const [, table] of [...found.pairs, ...found.doubts]) free.delete(table);
    const level = claims.flatMap((claim): Placement | [] => {
      const table = found.pairs.get(claim);
      if (!table) return [];
      const inSource = claim.parent ? namesOfField(claim.source) : formsOf(entityName(claim));
      const placement = { ...claim, table, names: [...inSource, ...formsOf(ownName(table))] };
      return { ...placement, columns: matchColumns(placement, isReferredTo(table, tables)) };
    });
    placements.push(...level);
    [claims, rules] = [level.flatMap(nestedClaims), nestedRules(ownName, placements)];
  }
  return { placements, doubts };
}

function canBeTarget({ name, schema = "", columns }: ExistingTable): boolean {
  return !name.includes(".") && [name, schema, ...columns.map((column) => column.name)].every(isWritable);
}

type OwnName = (table: ExistingTable) => string;

/** Django puts its app's label before a model's name, and the model's table before that of a many-to-many field. */
function ownNames(tables: readonly ExistingTable[]): OwnName {
  if (!tables.some(({ name }) => name === "django_migrations")) return ({ name }) => name;
  const withoutLabel = (name: string): string => {
    // An application's `sessions` or `logs` are not meant for Django's own tables.
    if (name.startsWith("django_")) return name;
    const model = tables.find((table) => table.name.includes("_") && name.startsWith(`${table.name}_`))?.name ?? name;
    return name.slice(model.lastIndexOf("_") + 1);
  };
  const names = new Map(tables.map((table) => [table, withoutLabel(table.name)]));
  return (table) => names.get(table) ?? table.name;
}

function entityName({ flow }: Pick<Claim, "flow">): string {
  return flow.schema.relation?.name ?? flow.entity;
}

function recordRules(ownName: OwnName): readonly Rule<Claim, ExistingTable>[] {
  const byName: readonly Rule<Claim, ExistingTable>[] = [
    (claim, { name }) => entityName(claim) === name,
    sameName(
      (claim) => formsOf(entityName(claim)).slice(0, 1),
      ({ name }) => formsOf(name).slice(0, 1),
    ),
    sameName(
      (claim) => formsOf(entityName(claim)),
      ({ name }) => formsOf(name),
    ),
    sameName(
      (claim) => formsOf(entityName(claim)),
      (table) => formsOf(ownName(table)),
    ),
  ];
  // A table of another schema goes to that schema of the sink, and failing that to the connection's.
  const schemas: readonly Rule<Claim, ExistingTable>[] = [
    ({ flow }, { schema }) => schema === flow.schema.relation?.schema,
    (_, { schema }) => schema === undefined,
  ];
  return schemas.flatMap((inSchema) =>
    byName.map((rule) => (claim: Claim, table: ExistingTable) => inSchema(claim, table) && rule(claim, table)),
  );
}

/** The arrays and embedded objects of a table's rows that none of its columns holds whole. */
function nestedClaims(parent: Placement): readonly Claim[] {
  const held = [...parent.columns].flatMap(([{ type }, filling]) =>
    filling.kind === "field" && (type.kind === "json" || type.kind === "list") ? filling.value : [],
  );
  const inside = new Set(held.flatMap((value) => [value, ...fieldsWithin(value)]));
  return fieldsWithin(parent.source.element ?? parent.source)
    .filter((value) => !isScalar(value) && !inside.has(value))
    .map((source) => ({ flow: parent.flow, source, parent }));
}

function nestedRules(ownName: OwnName, placed: readonly Placement[]): readonly Rule<Claim, ExistingTable>[] {
  const ofTable = (table: ExistingTable): readonly string[] => [...formsOf(table.name), ...formsOf(ownName(table))];
  const rules: readonly Rule<Claim, ExistingTable>[] = [
    sameName(({ parent, source }) => joinForms(parent?.names ?? [], namesOfField(source)), ofTable),
    sameName(({ source }) => namesOfField(source), ofTable),
    // TypeORM names a join table after the parent, the field and the table that it links to.
    sameName(
      ({ parent, source }) => joinForms(parent?.names ?? [], namesOfField(source)),
      ({ name, columns }) =>
        columns.flatMap(({ references }) =>
          references.flatMap(({ table }) => (name.endsWith(`_${table}`) ? formsOf(name.slice(0, -table.length)) : [])),
        ),
    ),
    (claim, table) => isJoinTable(claim, table, placed),
  ];
  return rules.map(
    (rule) => (claim, table) =>
      rule(claim, table) && claim.parent !== undefined && parentLinks(table, claim.parent).size > 0,
  );
}

/** Whether the table is named after the parent and what the array refers to, as `_BookToTag` and `authors_books` are. */
function isJoinTable({ parent, source }: Claim, table: ExistingTable, placed: readonly Placement[]): boolean {
  if (!parent || !source.element) return false;
  const referred = source.element.profile?.reference?.entity;
  const own = namesOfField(source);
  const linked = placed.filter((each) => !each.parent && (each.flow.entity === referred || agree(each.names, own)));
  const far = [...own, ...linked.flatMap(({ names }) => names)];
  const pairs = ["", "to", "on"].flatMap((word) => [
    ...joinForms(joinForms(parent.names, [word]), far),
    ...joinForms(joinForms(far, [word]), parent.names),
  ]);
  return agree(formsOf(table.name), pairs);
}
