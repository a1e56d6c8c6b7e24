import type { ExistingColumn, ExistingTable } from "../../../runtime/plan/index.js";
import { agree, formsOf, joinForms, pairUp, plainName, type Rule, sameName } from "./match-names.js";
import { type Filling, isSoleKey, type Placement, refersTo } from "./placement.js";
import { fieldsWithin, isScalar, type SourceValue } from "./source-values.js";

const POSITIONS = ["position", "index", "idx", "ordinal", "sortorder"];

/** The columns of `table` that hold its parent's key, each with the parent's column. None if that is in doubt. */
export function parentLinks(table: ExistingTable, parent: Placement): ReadonlyMap<ExistingColumn, string> {
  const linkNames = joinForms(["", "from"], joinForms(parent.names, ["id"]));
  const isNamedForParent = ({ name }: ExistingColumn): boolean => linkNames.includes(plainName(name));
  const links = new Map<ExistingColumn, string>();
  for (const far of parent.table.columns) {
    const declared = table.columns.filter(({ references }) =>
      references.some((reference) => refersTo(reference, parent.table) && reference.column === far.name),
    );
    const isKey = isSoleKey(parent.table, far);
    // Rails leaves a foreign key to the column's name unless it is asked for one.
    const undeclared = table.columns.filter(({ references }) => isKey && references.length === 0);
    const found =
      declared.length === 1 ? declared : (declared.length > 0 ? declared : undeclared).filter(isNamedForParent);
    if (found[0] && found.length === 1) links.set(found[0], far.name);
  }
  return links;
}

/** The forms of an array's or an embedded object's own name, so `tag` for `tagIds`. */
export function namesOfField({ path }: SourceValue): readonly string[] {
  const names = [...new Set([path.join(" "), path.at(-1) ?? ""])];
  return names.flatMap((name) => [...formsOf(name), ...formsOf(name.replace(/(?<=.)(_ids?|Ids?|IDs?)$/, ""))]);
}

/** What fills each column of a table. `isReferredTo` says that another table holds its key. */
export function matchColumns(placement: Omit<Placement, "columns">, isReferredTo: boolean): Placement["columns"] {
  const { table, source, parent, flow } = placement;
  const filled = new Map<ExistingColumn, Filling>();
  if (parent) for (const [own, column] of parentLinks(table, parent)) filled.set(own, { kind: "parent", column });
  const free = (): ExistingColumn[] => table.columns.filter((column) => !filled.has(column));
  const row = source.element ?? source;

  const { pairs, doubts } =
    row.type.kind === "struct"
      ? pairUp(fieldsWithin(row), free(), fieldRules(placement, row))
      : pairUp(
          [row],
          free().filter((column) => !isSoleKey(table, column)),
          elementRules(source),
        );
  for (const [value, column] of pairs) filled.set(column, { kind: "field", value });
  for (const [, column] of doubts) {
    filled.set(column, { kind: "in doubt", values: doubts.filter(([, to]) => to === column).map(([from]) => from) });
  }

  const [position, ...others] = free().filter(isPosition);
  if (source.element && position && others.length === 0) filled.set(position, { kind: "position" });
  const key = free().find((column) => isSoleKey(table, column));
  const isSurrogate = key && key.references.length === 0 && (key.hasDefault || plainName(key.name) === "id");
  if (isSurrogate && flow.schema.key.length > 0 && (parent || isReferredTo || !key.hasDefault)) {
    filled.set(key, { kind: "new key", value: parent ? undefined : row.fields.find(({ isKey }) => isKey) });
  }
  return filled;
}

function isPosition({ name, type }: ExistingColumn): boolean {
  return type.kind === "int" && POSITIONS.includes(plainName(name));
}

function fieldRules(
  { table, source, names }: Omit<Placement, "columns">,
  row: SourceValue,
): readonly Rule<SourceValue, ExistingColumn>[] {
  const nameOf = ({ path }: SourceValue): string => path.slice(row.path.length).join(".");
  const isId = (name: string): boolean => ["id", ...joinForms(names, ["id"])].includes(plainName(name));
  const keepsUnderscore = table.columns.some(({ name }) => name === "_id");
  const linkNames = source.element ? joinForms(namesOfField(source), ["id"]) : [];
  const ofColumn = ({ name }: ExistingColumn): readonly string[] => [plainName(name)];
  return [
    // In `tags: [{id}]` the id is the tag's, and not that of the row which links to it.
    (value, column) =>
      column.references.length > 0 &&
      plainName(nameOf(value)) === "id" &&
      linkNames.includes(plainName(column.name)) &&
      !row.fields.some((field) => agree([plainName(nameOf(field))], [...linkNames, ...namesOfField(source)])),
    // `_id` has as good a claim to the column `id` as a field `id` has.
    sameName(
      (value) => [nameOf(value) === "_id" && !keepsUnderscore ? "id" : nameOf(value)],
      ({ name }) => [name],
    ),
    sameName((value) => formsOf(nameOf(value)).slice(0, 1), ofColumn),
    sameName(
      (value) => formsOf(nameOf(value)),
      ({ name }) => formsOf(name),
    ),
    sameName(
      (value) => (isScalar(value) ? [plainName(nameOf(value)), `${plainName(nameOf(value))}id`] : []),
      (column) => [plainName(column.name), ...(column.references.length > 0 ? [`${plainName(column.name)}id`] : [])],
    ),
    (value, column) => value.isKey && isSoleKey(table, column) && isId(nameOf(value)) && isId(column.name),
  ];
}

/** For the elements of an array that are not objects, which have no name of their own. */
function elementRules(array: SourceValue): readonly Rule<SourceValue, ExistingColumn>[] {
  const names = namesOfField(array);
  return [
    (_, { name }) => agree(formsOf(name), [...names, ...joinForms(names, ["id"])]),
    (_, { references }) => references.length > 0,
    (_, { name }) => ["value", "name"].includes(plainName(name)),
    (_, column) =>
      column.notNull && !column.hasDefault && column.type.kind === array.element?.type.kind && !isPosition(column),
  ];
}
