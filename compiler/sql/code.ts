import type { HelperName } from "#generated/expression-helpers.js";
import { ident, type Sql, sql, trusted } from "./sql.js";

/**
 * SQL that is not yet laid out. It knows where its lines may break, and which columns and helper functions it names,
 * so nothing has to search its text. `layOut` and `oneLine` turn it into `Sql`.
 */
export type Code = Sql | ColumnReference | Break | Compound;

/** A column of the table that a statement calls `alias`. */
export interface ColumnReference {
  readonly kind: "column";
  readonly alias: string;
  readonly name: string;
  readonly text: Sql;
  readonly length: number;
}

/** A place where a line may end. */
interface Break {
  readonly kind: "break";
  /** What stands there if it does not. */
  readonly text: Sql;
  /** Infinite if the line always ends. */
  readonly length: number;
}

/** Pieces of code one after another, with what is asked of them most often worked out once. */
interface Compound {
  /**
   * A `group` stays on one line if it fits. Otherwise all of its own breaks are taken, and each inner group decides for
   * itself. Lines that begin within an `indent` are indented one level more.
   */
  readonly kind: "sequence" | "group" | "indent";
  readonly parts: readonly Code[];
  /** All of it on one line, if that is short. */
  readonly text: Sql | undefined;
  /** How long it is on one line, which is infinite if it cannot be. */
  readonly length: number;
  /** The `pg_temp` functions that it calls, which the plan has to define. */
  readonly helpers: readonly HelperName[];
}

/** More than a line holds. Code can repeat its parts until it is too long for any string, so longer text is not kept. */
const SHORT = 200;
const NOTHING = sql``;
const NO_HELPERS: readonly HelperName[] = [];

export const SPACE_OR_BREAK: Code = { kind: "break", text: sql` `, length: 1 };
const MAY_BREAK: Code = { kind: "break", text: NOTHING, length: 0 };
export const NEW_LINE: Code = { kind: "break", text: sql` `, length: Infinity };
/** Ends the line only if not even the start of what follows would fit. */
export const FILL: Code = group(SPACE_OR_BREAK);

/** What stands between pieces of code: the texts of a template, which also go around them, or one separator. */
type Between = { readonly texts?: readonly string[]; readonly separator?: Code };

/** Parts that are all plain text become one text. */
function compound(kind: Compound["kind"], pieces: readonly Code[], { texts, separator }: Between = {}): Code {
  const parts: Code[] = [];
  for (let at = 0; at <= pieces.length; at += 1) {
    const before = texts?.[at];
    const piece = at < pieces.length ? pieces[at] : undefined;
    if (before) parts.push(trusted(before));
    if (separator && at > 0 && piece !== undefined) parts.push(separator);
    if (piece) parts.push(piece);
  }
  let text = "";
  let length = 0;
  let helpers = NO_HELPERS;
  let isPlain = true;
  for (const part of parts) {
    length += part.length;
    if (typeof part === "string") {
      if (isPlain || length <= SHORT) text += part;
      continue;
    }
    isPlain = false;
    if (length <= SHORT) text += part.text;
    if (part.kind === "column" || part.kind === "break") continue;
    if (helpers.length === 0) helpers = part.helpers;
    else for (const name of part.helpers) if (!helpers.includes(name)) helpers = [...helpers, name];
  }
  if (isPlain) return trusted(text);
  if (kind === "sequence" && parts.length === 1) return parts[0] ?? NOTHING;
  return { kind, parts, text: length <= SHORT ? trusted(text) : undefined, length, helpers };
}

/** As `sql`, for parts that are not yet laid out. */
export function code(text: TemplateStringsArray, ...parts: readonly Code[]): Code {
  return compound("sequence", parts, { texts: text.raw });
}

export function column(alias: string, name: string): ColumnReference {
  const text = sql`${ident(alias)}.${ident(name)}`;
  return { kind: "column", alias, name, text, length: text.length };
}

export function isColumn(whole: Code): whole is ColumnReference {
  return typeof whole !== "string" && whole.kind === "column";
}

export function helperName(name: HelperName): Code {
  const text = trusted(`pg_temp.${name}`);
  return { kind: "sequence", parts: [text], text, length: text.length, helpers: [name] };
}

export function group(body: Code): Code {
  return enclosed("group", body);
}

export function indent(body: Code): Code {
  return enclosed("indent", body);
}

function enclosed(kind: "group" | "indent", body: Code): Code {
  if (typeof body === "string" || body.kind !== "sequence") return compound(kind, [body]);
  const { parts, text, length, helpers } = body;
  return { kind, parts, text, length, helpers };
}

export function separated(parts: readonly Code[], separator: Code): Code {
  return compound("sequence", parts, { separator });
}

const COMMA = code`,${SPACE_OR_BREAK}`;

/** Separated by commas, and one a line if the group around them breaks. */
export function commas(items: readonly Code[]): Code {
  return separated(items, COMMA);
}

/** Separated by commas, with as many on a line as fit. */
export function filled(items: readonly Code[]): Code {
  return separated(items, code`,${FILL}`);
}

/** `(a, b)`, or `ARRAY[a, b]` with other ends. If it is too long, the items go on indented lines of their own. */
export function bracketed(items: readonly Code[], open: Code = trusted("("), close: Code = trusted(")")): Code {
  if (items.length === 0) return code`${open}${close}`;
  return compound("group", [open, compound("indent", [MAY_BREAK, commas(items)]), MAY_BREAK, close]);
}

export function call(name: Sql, ...args: readonly Code[]): Code {
  return code`${name}${bracketed(args)}`;
}

export function callHelper(name: HelperName, ...args: readonly Code[]): Code {
  return code`${helperName(name)}${bracketed(args)}`;
}

/** `a AND b AND c`, which breaks before each operator. It adds no parentheses. */
export function chain(operands: readonly Code[], operator: Sql): Code {
  const following = operands.slice(1).map((operand) => code`${SPACE_OR_BREAK}${operator} ${operand}`);
  return compound("group", [operands[0] ?? NOTHING, compound("indent", following)]);
}

/** Conditions joined by `AND`, none of which may have a bare `OR`. */
export function allOf(conditions: readonly Code[]): Code {
  return chain(conditions, sql`AND`);
}

/** Conditions joined by `OR`, in parentheses if there are several. */
export function anyOf(conditions: readonly Code[]): Code {
  const [only] = conditions;
  if (only !== undefined && conditions.length === 1) return only;
  return bracketed([separated(conditions, code`${SPACE_OR_BREAK}OR `)]);
}

/** `value AS name`, or the value alone if it is a column of that name. */
export function aliased(value: Code, name: Sql): Code {
  const text = typeof value === "string" ? value : (value.text ?? "");
  return text === name || (text.endsWith(`.${name}`) && !text.includes(" ")) ? value : code`${value} AS ${name}`;
}

/** Text that keeps its own lines, at whatever depth it is put. No literal or name in it may span two. */
export function verbatim(text: Sql): Code {
  return separated(text.split("\n").map(trusted), NEW_LINE);
}

export interface CaseArm {
  readonly when: Code;
  readonly result: Code;
}

interface CaseOptions {
  readonly subject?: Code;
  readonly otherwise?: Code;
  /** Each arm has a line even if all would fit on one. */
  readonly listed?: boolean;
}

/** A `CASE`, with a line for each arm if it is too long for one. */
export function caseOf(arms: readonly CaseArm[], { subject, otherwise, listed }: CaseOptions = {}): Code {
  const between = listed ? NEW_LINE : SPACE_OR_BREAK;
  const opening = subject === undefined ? sql`CASE` : code`CASE ${subject}`;
  const lines = arms.map(({ when, result }) =>
    group(code`WHEN ${when}${indent(code`${SPACE_OR_BREAK}THEN ${result}`)}`),
  );
  if (otherwise !== undefined) lines.push(code`ELSE ${otherwise}`);
  return group(code`${opening}${indent(code`${between}${separated(lines, between)}`)}${between}END`);
}

/** The columns that some code names, in the order of its text. */
export function columnsIn(codes: readonly Code[]): readonly ColumnReference[] {
  const columns: ColumnReference[] = [];
  // A loop and not recursion, since a long sum is as deep as it is long.
  const waiting = codes.toReversed();
  for (let next = waiting.pop(); next !== undefined; next = waiting.pop()) {
    if (isCompound(next)) pushReversed(waiting, next.parts);
    else if (isColumn(next)) columns.push(next);
  }
  return columns;
}

export function helpersIn(whole: Code): readonly HelperName[] {
  return isCompound(whole) ? whole.helpers : NO_HELPERS;
}

/** The text with no break taken. Two pieces of code are the same if this is. */
export function oneLine(whole: Code): Sql {
  if (typeof whole === "string") return whole;
  if (whole.text !== undefined) return whole.text;
  let text = "";
  const waiting: Code[] = [whole];
  for (let next = waiting.pop(); next !== undefined; next = waiting.pop()) {
    if (isCompound(next) && next.text === undefined) pushReversed(waiting, next.parts);
    else text += oneLine(next);
  }
  return trusted(text);
}

export function isCompound(whole: Code): whole is Compound {
  return typeof whole !== "string" && whole.kind !== "column" && whole.kind !== "break";
}

/** Puts them on a stack so that the first is taken first. */
export function pushReversed(stack: Code[], parts: readonly Code[]): void {
  for (let at = parts.length - 1; at >= 0; at -= 1) stack.push(parts[at] ?? NOTHING);
}
