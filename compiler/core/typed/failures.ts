import { BOOL, formatType } from "../types/index.js";
import { functionCall, operation, test } from "./build.js";
import { operandsOf } from "./fields-read.js";
import type { Call, Case, Cause, Failure, Typed } from "./typed.js";

/**
 * The ways in which an expression rejects a record, once each and in the order of evaluation. They are to be tried in
 * that order, so each may assume that those before it did not apply.
 */
export function failures(value: Typed): readonly Failure[] {
  if (value.kind === "field" && value.rejects === undefined) return value.alsoFails ?? [];
  return new FailureWalk(ownFailures, (part) => !part.unchecked && !triedBy(part)).of(value);
}

function ownFailures(value: Typed): readonly Failure[] {
  const { rejects, alsoFails = [] } = value;
  if (rejects === undefined || value.unchecked) return alsoFails;
  return [{ kind: "no_result", of: value, reason: rejects }, ...alsoFails];
}

/** The `x` of `try(x)`; undefined for any other expression. */
export function triedBy(value: Typed): Typed | undefined {
  return value.kind === "operation" && value.operator === "try" ? value.args[0] : undefined;
}

interface Try {
  readonly tried: Typed;
  readonly text: string;
  /** What must all be true for evaluation to get this far. */
  readonly reachedIf: readonly Typed[];
}

/** Each `try` in an expression, but for those in a part that is `unchecked`. One is reached as a failure there would be. */
export function tries(value: Typed): readonly Try[] {
  const asFailure = (part: Typed): readonly Failure[] => {
    const tried = part.unchecked ? undefined : triedBy(part);
    return tried && part.kind === "operation"
      ? [{ kind: "no_result", of: tried, reason: part.options?.[0] ?? "" }]
      : [];
  };
  return new FailureWalk(asFailure, (part) => !part.unchecked)
    .of(value)
    .flatMap((found) =>
      "of" in found ? [{ tried: found.of, text: found.reason, reachedIf: found.reachedIf ?? [] }] : [],
    );
}

class FailureWalk {
  readonly #ids = new Map<Typed, number>();
  readonly #idsByShape = new Map<string, number>();
  readonly #keys = new Map<Failure, string>();

  /** `own` gives a part's failures less those of its operands, which count if the walk `enters` it. */
  constructor(
    private readonly own: (part: Typed) => readonly Failure[],
    private readonly enters: (part: Typed) => boolean,
  ) {}

  of(value: Typed): readonly Failure[] {
    const own = this.own(value);
    return this.enters(value) ? this.#withoutRepeats(this.#ofOperands(value)).concat(own) : own;
  }

  /** A list for each operand. */
  #ofOperands(value: Typed): readonly (readonly Failure[])[] {
    if (value.kind === "case") return this.#ofCase(value);
    if (value.kind === "call" && value.untilNotNull) return this.#untilNotNull(value);
    const operands = operandsOf(value);
    const [left, right] = operands;
    if (value.kind === "operation" && (value.operator === "and" || value.operator === "or") && left && right) {
      const first = this.of(left);
      const undecided = test(value.operator === "and" ? "is_false" : "is_true", left, true);
      return [first, this.#reachedIf(right, () => [undecided], first)];
    }
    return operands.map((operand) => this.of(operand));
  }

  #untilNotNull({ fn, type, args: [first, ...rest] }: Call): readonly (readonly Failure[])[] {
    if (!first) return [];
    const always = this.of(first);
    const before = (nth: number): Typed => (nth === 0 ? first : functionCall(fn, type, [first, ...rest.slice(0, nth)]));
    return [always, ...rest.map((arg, nth) => this.#reachedIf(arg, () => [test("is_null", before(nth))], always))];
  }

  #ofCase({ subject, arms, otherwise }: Case): readonly (readonly Failure[])[] {
    const always = [subject, arms[0]?.when].flatMap((operand) => (operand ? [this.of(operand)] : []));
    const tried = always.flat();
    const holds = arms.map(({ when }) => (subject ? operation("==", BOOL, [subject, when]) : when));
    const passedOver = holds.map((condition) => test("is_true", condition, true));
    const ofArms = arms.flatMap(({ when, result }, nth) => [
      nth === 0 ? [] : this.#reachedIf(when, () => passedOver.slice(0, nth), tried),
      this.#reachedIf(result, () => [...passedOver.slice(0, nth), ...holds.slice(nth, nth + 1)], tried),
    ]);
    return [...always, ...ofArms, otherwise ? this.#reachedIf(otherwise, () => passedOver, tried) : []];
  }

  /** The failures of a value that is evaluated only under `conditions`, less those that are always `tried` first. */
  #reachedIf(value: Typed, conditions: () => readonly Typed[], tried: readonly Failure[]): readonly Failure[] {
    const own = this.of(value);
    if (own.length === 0) return own;
    const known = new Set(tried.map((failure) => this.#key(failure)));
    const reachedIf = conditions();
    return own
      .filter((failure) => !known.has(this.#key(failure)))
      .map((failure) => ({ ...failure, reachedIf: [...(failure.reachedIf ?? []), ...reachedIf] }));
  }

  #withoutRepeats(lists: readonly (readonly Failure[])[]): readonly Failure[] {
    const all: Failure[] = [];
    for (const list of lists) for (const failure of list) all.push(failure);
    if (all.length < 2) return all;
    const seen = new Set<string>();
    return all.filter((failure) => !seen.has(this.#key(failure)) && seen.add(this.#key(failure)));
  }

  /** Equal for failures that apply to the same records, whatever their reasons. */
  #key(failure: Failure): string {
    let key = this.#keys.get(failure);
    if (key === undefined) {
      const involved = [...("of" in failure ? [failure.of] : []), ...(failure.reachedIf ?? [])];
      key = JSON.stringify([failure.kind, detailOf(failure), involved.map((value) => this.#id(value))]);
      this.#keys.set(failure, key);
    }
    return key;
  }

  /** Equal for expressions that compute the same thing in the same way. */
  #id(value: Typed): number {
    let id = this.#ids.get(value);
    if (id === undefined) {
      const shape = JSON.stringify([value.kind, shapeOf(value), operandsOf(value).map((operand) => this.#id(operand))]);
      id = this.#idsByShape.get(shape) ?? this.#idsByShape.size;
      this.#idsByShape.set(shape, id);
      this.#ids.set(value, id);
    }
    return id;
  }
}

function detailOf(cause: Cause): unknown {
  switch (cause.kind) {
    case "unfit":
      return [cause.alias, cause.column];
    case "misfit":
      return cause.steps;
    case "too_wide":
      return cause.declared;
    case "other_fields":
      return cause.known;
    case "no_result":
    case "null":
    case "not_null":
    case "beyond_int64":
    case "not_object":
      return null;
  }
}

/** What tells a node from another of its kind with the same operands. */
function shapeOf(value: Typed): unknown {
  switch (value.kind) {
    case "literal":
      return [value.literal, value.type.kind];
    case "field":
      return [value.field.alias, value.field.column];
    case "member":
      return value.steps;
    case "call":
      return [value.fn, value.options];
    case "operation":
      return [value.operator, value.negated ?? false, value.options, formatType(value.type)];
    case "convert":
      return [formatType(value.type), value.exactly ?? false];
    case "case":
      return value.subject !== undefined;
  }
}
