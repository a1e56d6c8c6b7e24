import { suggest } from "../../syntax/diagnostics/index.js";
import { type Period, PERIODS } from "../core/index.js";
import { type Gold, type Mart, type MartColumn, roleColumnName, rolesOf } from "../resolve/gold/index.js";
import type { RefusalCode, Refuse } from "./refusal.js";
import { foreignKeyOf, matchesOf, partWays, type PlacedColumn, twinOf, withJoinedKeys } from "./twin-columns.js";

export const METRIC_TIME = "metric_time";
const MOST_SHOWN = 12;

/** What one name of a request means: a column of each mart that is read. They have one type, and perhaps several names. */
export type ColumnByMart = ReadonlyMap<Mart, MartColumn>;

interface Mismatch {
  readonly code: RefusalCode;
  readonly message: string;
  readonly help?: string;
}

/** The column that a request's name means in each of `marts`, the ones being read. */
export function resolveColumn(
  name: string,
  marts: readonly Mart[],
  gold: Gold,
  refuse: Refuse,
): ColumnByMart | undefined {
  const found = lineUp(name, marts, gold) ?? absence(name, marts, gold);
  if (!("code" in found)) return found;
  refuse(found.code, found.message, found.help ?? wayOut(marts, gold));
  return undefined;
}

/** Every name that `resolveColumn` accepts for these marts, in order. */
export function sharedNames(marts: readonly Mart[], gold: Gold): readonly string[] {
  return [...knownNames(marts)].sort().filter((name) => {
    const found = lineUp(name, marts, gold);
    return found && !("code" in found);
  });
}

/** The same date roles by another period. Any other column stays as it is. */
export function atGrain(columns: ColumnByMart, grain: Period | undefined): ColumnByMart {
  return new Map(
    [...columns].map(([mart, column]) => {
      const bucket = grain && column.kind === "role" && mart.columns.get(roleColumnName(column.role, grain));
      return [mart, bucket || column];
    }),
  );
}

export function columnIn(columns: ColumnByMart, mart: Mart): MartColumn {
  const column = columns.get(mart);
  if (!column) throw new Error(`the mart ${mart.name} is read, but was left out when names were looked up`);
  return column;
}

function knownNames(marts: readonly Mart[]): ReadonlySet<string> {
  return new Set([...marts.flatMap((mart) => [...mart.columns.keys()]), ...PERIODS, METRIC_TIME]);
}

/** Absent if no mart has the name. A mart that lacks it takes part with its twin of the column. */
function lineUp(name: string, marts: readonly Mart[], gold: Gold): ColumnByMart | Mismatch | undefined {
  const named = marts.flatMap((mart) => columnsNamed(name, mart).map((column) => ({ mart, column })));
  const [first] = named;
  if (!first) return undefined;

  const twins: PlacedColumn[] = [];
  for (const mart of marts.filter((each) => named.every((placed) => placed.mart !== each))) {
    const [column, ...rivals] = new Set(named.flatMap((placed) => twinOf(placed.column, placed.mart, mart) ?? []));
    if (!column || rivals.length > 0) return lack(name, first, mart);
    const apart = [...named, ...twins].find((placed) => partWays(placed, { mart, column }));
    if (apart) return disagreement(name, [apart, { mart, column }], (placed) => `\`${placed.column.name}\``);
    twins.push({ mart, column });
  }

  const ambiguous = marts.find((mart) => columnsNamed(name, mart).length > 1);
  if (ambiguous) {
    const message = `the mart \`${ambiguous.name}\` has several dates that \`${name}\` could be of`;
    return {
      code: "AmbiguousDimension",
      message,
      help: `name the role: ${namesOf(columnsNamed(name, ambiguous), " or ")}`,
    };
  }
  const other = name === METRIC_TIME ? undefined : named.find((placed) => !areOneDimension(first, placed));
  if (other) return disagreement(name, [first, other], meaningOf);
  // If one mart has a foreign key, each is read by its own, so that a key which matches no row is one group in all.
  const all = [...named, ...twins];
  const byForeignKey = namesForeignKey(name, gold) || all.some((placed) => meaningOf(placed) !== meaningOf(first));
  const read = (placed: PlacedColumn): MartColumn => (byForeignKey ? foreignKeyOf(placed) : placed.column);
  const changed = named.find((placed) => read(placed) !== columnRead(placed.column, placed.mart, gold));
  return changed ? unmatchedKeys(name, changed) : new Map(all.map((placed) => [placed.mart, read(placed)]));
}

/** What a mart is read by for one of its own columns, whichever other marts a request reads. */
export function columnRead(column: MartColumn, mart: Mart, gold: Gold): MartColumn {
  return namesForeignKey(column.name, gold) ? foreignKeyOf({ mart, column }) : column;
}

/** Whether some mart has a foreign key in place of the joined key of this name. The name then means that in every mart. */
function namesForeignKey(name: string, { marts }: Gold): boolean {
  return [...marts.values()].some((mart) => {
    const column = mart.columns.get(name);
    const [foreignKey, ...keys] = column ? withJoinedKeys({ mart, column }) : [];
    return foreignKey?.column === column && keys.some((key) => key.column.name === name);
  });
}

function unmatchedKeys(name: string, placed: PlacedColumn): Mismatch {
  return {
    code: "UnreachableAtGrain",
    message: `\`${name}\` is a joined key in \`${placed.mart.name}\`, and so NULL where the join finds no row, but another mart has only the foreign key`,
    help: `ask by the foreign key, \`${foreignKeyOf(placed).name}\`, or flatten the same relationship into each mart`,
  };
}

/** For two columns of one name. A foreign key is also the joined key whose name it has. */
function areOneDimension(one: PlacedColumn, other: PlacedColumn): boolean {
  const meanings = (placed: PlacedColumn): string[] =>
    [placed, ...withJoinedKeys(placed).filter(({ column }) => column.name === placed.column.name)].map(meaningOf);
  if (meanings(one).some((meaning) => meanings(other).includes(meaning))) return true;
  const twin = twinOf(one.column, one.mart, other.mart);
  return twin !== undefined && foreignKeyOf({ mart: other.mart, column: twin }) === foreignKeyOf(other);
}

function columnsNamed(name: string, { columns }: Mart): readonly MartColumn[] {
  const own = columns.get(name);
  if (own) return [own];
  if (name === METRIC_TIME) return rolesOf(columns).slice(0, 1);
  const period = PERIODS.find((bucket) => bucket === name);
  return period ? rolesOf(columns).flatMap(({ role }) => columns.get(roleColumnName(role, period)) ?? []) : [];
}

function meaningOf({ column, mart }: PlacedColumn): string {
  switch (column.kind) {
    case "field":
      return `\`${column.entity.name}.${column.field.name}\``;
    case "role":
      return `the ${column.period} of the role \`${column.role}\``;
    case "generated":
      return `\`${mart.base?.name ?? mart.name}.${column.name}\``;
  }
}

function namesOf(columns: readonly MartColumn[], separator: string): string {
  return columns.map(({ name }) => `\`${name}\``).join(separator);
}

function lack(name: string, having: PlacedColumn, mart: Mart): Mismatch {
  const message = `the mart \`${having.mart.name}\` has \`${name}\`, but \`${mart.name}\` does not`;
  const matches = matchesOf(having.column, having.mart, mart);
  const choice = matches.length > 1 ? `: it could be ${namesOf(matches, " or ")}` : "";
  return { code: "UnreachableAtGrain", message: message + choice, help: dateHelp(having.column) };
}

function disagreement(
  name: string,
  [one, other]: readonly [PlacedColumn, PlacedColumn],
  show: (placed: PlacedColumn) => string,
): Mismatch {
  const [here, there] = [one, other].map((placed) => `${show(placed)} in \`${placed.mart.name}\``);
  return { code: "UnreachableAtGrain", message: `\`${name}\` is ${here}, but ${there}`, help: dateHelp(one.column) };
}

function dateHelp(column: MartColumn): string | undefined {
  if (column.kind !== "role") return undefined;
  return `give the role to each mart, or line up the first role of each with \`${METRIC_TIME}\` at the time grain \`${column.period}\``;
}

function wayOut(marts: readonly Mart[], gold: Gold): string {
  const shared = sharedNames(marts, gold).map((name) => `\`${name}\``);
  const more = shared.length > MOST_SHOWN ? ", and more that `ferryc query --list --metrics` shows" : "";
  const choice = shared.length > 0 ? `they share ${shared.slice(0, MOST_SHOWN).join(", ")}${more}; or ` : "";
  return `${choice}flatten the same relationship or date role into each mart, or ask for the metrics apart`;
}

function absence(name: string, marts: readonly Mart[], gold: Gold): Mismatch {
  const read = marts.length === 1 ? "the mart" : "the marts";
  const message = `there is no dimension \`${name}\` in ${read} ${marts.map((mart) => `\`${mart.name}\``).join(", ")}`;
  const elsewhere = [...gold.marts.values()].find((mart) => mart.columns.has(name));
  const column = elsewhere?.columns.get(name);
  if (elsewhere && column) {
    const twins = marts.flatMap((mart) => matchesOf(column, elsewhere, mart));
    const choice =
      twins.length > 0
        ? `; did you mean ${namesOf([...new Map(twins.map((twin) => [twin.name, twin])).values()], " or ")}?`
        : "";
    const help = `\`${elsewhere.name}\` has it, but answers for none of these metrics${choice}`;
    return { code: "UnreachableAtGrain", message, help };
  }
  const help = gold.metrics.has(name)
    ? "it is a metric: filter on its value with `--having`, or `having` in a request"
    : (suggest(name, knownNames(marts)) ?? "`ferryc query --list` gives the dimensions of each metric");
  return { code: "UnknownMember", message, help };
}
