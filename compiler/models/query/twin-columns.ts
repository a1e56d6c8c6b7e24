import { type FieldColumn, fieldColumn, type Join, type Mart, type MartColumn } from "../resolve/gold/index.js";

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

/** The columns of `other` that hold the same field as this one, reached in the same way. */
export function matchesOf(column: MartColumn, mart: Mart, other: Mart): readonly MartColumn[] {
  return [...other.columns.values()].filter((candidate) => match({ mart, column }, { mart: other, column: candidate }));
}

/** Whether two columns leave an entity that both pass through in different ways, as billing and shipping leave an order. */
export function partWays(a: PlacedColumn, b: PlacedColumn): boolean {
  const [left, right] = [pathOf(fieldOf(a)), pathOf(fieldOf(b))];
  return left.some((join, at) => {
    const meeting = right.findIndex(({ relationship }) => relationship.from.value === join.relationship.from.value);
    return meeting >= 0 && !areSameJoins(left.slice(at), right.slice(meeting), [a.mart, b.mart]);
  });
}

/**
 * One mart joins the base of the other, and from there both follow the same relationships to the same field. Buckets
 * match if their dates do.
 */
function match(a: PlacedColumn, b: PlacedColumn): boolean {
  const [left, right] = [fieldOf(a), fieldOf(b)];
  if (!left || !right || periodOf(a.column) !== periodOf(b.column)) return false;
  if (left.entity.name !== right.entity.name || left.field.name !== right.field.name) return false;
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
  return fieldColumn(column.name, mart.columns);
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
