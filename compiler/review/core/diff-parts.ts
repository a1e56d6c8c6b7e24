import type { PlanPredicate } from "../../../runtime/plan/index.js";
import { type Expr, parseExpression } from "../../syntax/grammar/index.js";
import type { Change, ChangeClass } from "./change.js";

/** What a node keeps of how and where it was written. */
const AS_WRITTEN = new Set(["text", "span", "path"]);

export interface Matching<T, Found extends Change = Change> {
  readonly added: (item: T) => readonly Found[];
  readonly dropped: (item: T) => readonly Found[];
  readonly kept?: (old: T, current: T) => readonly Found[];
}

/** Pairs the items of two lists by name, and gathers the changes. */
export function diffByName<T, Found extends Change = Change>(
  old: readonly T[],
  current: readonly T[],
  nameOf: (item: T) => string,
  on: Matching<T, NoInfer<Found>>,
): readonly Found[] {
  const before = new Map(old.map((item) => [nameOf(item), item]));
  const names = new Set(current.map(nameOf));
  return [
    ...old.filter((item) => !names.has(nameOf(item))).flatMap((item) => on.dropped(item)),
    ...current.flatMap((item) => {
      const earlier = before.get(nameOf(item));
      return earlier === undefined ? on.added(item) : (on.kept?.(earlier, item) ?? []);
    }),
  ];
}

/** One change, if the two differ. Undefined stands for a setting that is left out. */
export function ifChanged(
  kind: ChangeClass,
  subject: string,
  what: string,
  old: string | undefined,
  current: string | undefined,
): readonly Change[] {
  if (old === current) return [];
  const verb = old === undefined ? "added" : current === undefined ? "removed" : "changed";
  return [{ class: kind, subject, detail: `${what} ${verb}`, old, new: current }];
}

/** One change, of the conditions that only one side has. Their names and order do not count. */
export function diffFilters(
  subject: string,
  old: readonly PlanPredicate[],
  current: readonly PlanPredicate[],
): readonly Change[] {
  const only = (these: readonly PlanPredicate[], others: readonly PlanPredicate[]): string | undefined => {
    const common = new Set(others.map(({ expression }) => meaningOf(expression)));
    const own = these.map(({ expression }) => expression).filter((expression) => !common.has(meaningOf(expression)));
    return own.length > 0 ? own.join("; ") : undefined;
  };
  return ifChanged("RESTATING", subject, "filter", only(old, current), only(current, old));
}

/** An expression of a plan, parsed again. Undefined for the description of a nest. */
export function syntaxOf(expression: string): Expr | undefined {
  const span = { file: "", start: 0, end: 0 };
  return parseExpression({ value: expression, path: "", span, within: () => span }, { anySigil: true }).expr;
}

/** The same for two expressions that differ only in spacing, parentheses, or the spelling of a keyword. */
export function meaningOf(expression: string): string {
  const expr = syntaxOf(expression);
  return expr ? JSON.stringify(expr, (key, value: unknown) => (AS_WRITTEN.has(key) ? undefined : value)) : expression;
}

export function meanTheSame(a: string | undefined, b: string | undefined): boolean {
  return a === b || (a !== undefined && b !== undefined && meaningOf(a) === meaningOf(b));
}
