import { sameType } from "../../core/types/index.js";
import {
  type FieldColumn,
  fieldColumn,
  type Join,
  type Mart,
  type MartColumn,
  originOf,
} from "../resolve/gold/index.js";

/** A column, with the mart that it is in. */
export interface PlacedColumn {
  readonly mart: Mart;
  readonly column: MartColumn;
}

/**
 * The column of `other` that is the same dimension as this one under any name, if each is the other's only match.
 * So an address's own `city` is the twin of `billing_city` only in a mart that has no `shipping_city` too.
 */
export function twinOf(column: MartColumn, mart: Mart, other: Mart): MartColumn | undefined {
  const [twin, ...rivals] = matchesOf(column, mart, other);
  return twin && rivals.length === 0 && matchesOf(twin, other, mart).length === 1 ? twin : undefined;
}

/**
 * The columns of `other` that hold the same field as this one, reached in the same way. A foreign key holds the key that
 * it is joined to, and counts unless another match has its value.
 */
export function matchesOf(column: MartColumn, mart: Mart, other: Mart): readonly MartColumn[] {
  const candidates = [...other.columns.values()].map((candidate) => ({ mart: other, column: candidate }));
  const direct = candidates.filter((candidate) => match({ mart, column }, candidate));
  const own = withJoinedKeys({ mart, column });
  const byKey = candidates.filter(
    (candidate) =>
      foreignKeyOf(candidate) === candidate.column &&
      !direct.some((each) => foreignKeyOf(each) === candidate.column) &&
      withJoinedKeys(candidate).some((key) => own.some((each) => match(each, key))),
  );
  return [...direct, ...byKey].map((placed) => placed.column);
}

/** The column that a joined key is matched with, which has a value even where the join finds no row. Any other is its own. */
export function foreignKeyOf({ mart, column }: PlacedColumn): MartColumn {
  const origin = column.kind === "field" ? mart.columns.get(originOf(column.name, mart.columns)) : undefined;
  return origin && sameType(origin.type, column.type) ? origin : column;
}

/** A column's foreign key, and each key that the mart joins it to, even one that has no column for having the same name. */
export function withJoinedKeys(placed: PlacedColumn): readonly PlacedColumn[] {
  const { mart } = placed;
  const found = [foreignKeyOf(placed)];
  for (const column of found) {
    if (column.kind !== "field") continue;
    for (const join of mart.joins.filter(({ from }) => from === column.join)) {
      const key = join.relationship.via.find(({ from }) => from.value === column.field.name)?.to.value;
      const field = join.entity.columns.find(({ name, type }) => name === key && sameType(type, column.type));
      if (field) found.push({ ...column, name: join.step.prefix + field.name, entity: join.entity, field, join });
    }
  }
  return found.map((column) => ({ mart, column }));
}

/** Whether two columns leave an entity that both pass through in different ways, as billing and shipping leave an order. */
export function partWays(a: PlacedColumn, b: PlacedColumn): boolean {
  const pairs = withJoinedKeys(a).flatMap((left) => withJoinedKeys(b).map((right) => [left, right] as const));
  const alike = pairs.filter(([left, right]) => areSameField(fieldOf(left), fieldOf(right)));
  return alike.length > 0 ? alike.every(([left, right]) => pathsPart(left, right)) : pathsPart(a, b);
}

function pathsPart(a: PlacedColumn, b: PlacedColumn): boolean {
  const [left, right] = [pathOf(fieldOf(a)), pathOf(fieldOf(b))];
  return left.some((join, at) => {
    const meeting = right.findIndex(({ relationship }) => relationship.from.value === join.relationship.from.value);
    return meeting >= 0 && !areSameJoins(left.slice(at), right.slice(meeting), [a.mart, b.mart]);
  });
}

function areSameField(left: FieldColumn | undefined, right: FieldColumn | undefined): boolean {
  return left !== undefined && left.entity.name === right?.entity.name && left.field.name === right.field.name;
}

/**
 * One mart joins the base of the other, and from there both follow the same relationships to the same field. Buckets
 * match if their dates do.
 */
function match(a: PlacedColumn, b: PlacedColumn): boolean {
  const [left, right] = [fieldOf(a), fieldOf(b)];
  if (!areSameField(left, right) || periodOf(a.column) !== periodOf(b.column)) return false;
  const [long, short] = [pathOf(left), pathOf(right)];
  if (long.length < short.length) return match(b, a);
  const lead = long.slice(0, long.length - short.length);
  // An employee's manager is an employee, but not the one that the other mart has a row for.
  const returns = lead.some(({ relationship }) => relationship.from.value === b.mart.base?.name);
  // A base with history is read in its current version.
  const readsEarlier = lead.at(-1)?.step.asOf !== undefined;
  return !returns && !readsEarlier && areSameJoins(long.slice(lead.length), short, [a.mart, b.mart]);
}

function areSameJoins(left: readonly Join[], right: readonly Join[], [a, b]: readonly [Mart, Mart]): boolean {
  const anchorOf = ({ step }: Join, mart: Mart): PlacedColumn | undefined => {
    const column = step.asOf && mart.columns.get(step.asOf.value);
    return column && { mart, column };
  };
  return (
    left.length === right.length &&
    left.every((join, at) => {
      const other = right[at];
      if (other?.relationship.name !== join.relationship.name) return false;
      const [here, there] = [anchorOf(join, a), anchorOf(other, b)];
      return here && there ? match(here, there) : here === there;
    })
  );
}

function fieldOf({ mart, column }: PlacedColumn): FieldColumn | undefined {
  return column.kind === "field" ? column : fieldColumn(column.name, mart.columns);
}

function periodOf(column: MartColumn): string | undefined {
  return column.kind === "role" ? column.period : undefined;
}

/** The joins from the base to a field. */
function pathOf(field: FieldColumn | undefined): readonly Join[] {
  const path: Join[] = [];
  for (let join = field?.join; join; join = join.from) path.unshift(join);
  return path;
}
