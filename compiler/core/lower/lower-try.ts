import { ident } from "../../sql/index.js";
import { caseWhen, type Fragment, fragment, joined, NULL, or, subquery } from "../fragments/index.js";
import { type Failure, failures, operandsOf, type Operator, replaced, triedBy, type Typed } from "../typed/index.js";
import { lowerCheck } from "./lower-check.js";
import type { Lower } from "./walk.js";

/** The value of `try(tried)`. Most failures leave null as it is, and need no SQL. */
export function lowerTry(tried: Typed, lower: Lower): Fragment {
  if (failuresWithValue(tried).length === 0) return lower(tried);
  return withInnerTriesNamed(tried, lower, (value) =>
    caseWhen([[anyOf(failuresWithValue(value), lower), NULL]], lower(value)),
  );
}

/** The condition that `tried` would reject the record. */
export function lowerRejects(tried: Typed, lower: Lower): Fragment {
  return withInnerTriesNamed(tried, lower, (value) => anyOf(failures(value), lower));
}

function anyOf(all: readonly Failure[], lower: Lower): Fragment {
  return or(all.map((failure) => lowerCheck(failure, lower).when));
}

const PASSES_NULL_ON: readonly Operator[] = ["exact", "cast", "+", "-", "*", "/", "%", "||", "to_text"];

function passesNullOn(value: Typed): boolean {
  if (value.kind === "convert" || value.kind === "member" || value.rejects !== undefined) return true;
  return value.kind === "operation" && PASSES_NULL_ON.includes(value.operator);
}

/** The failures in spite of which the expression may have a value, as `coalesce(int(s), 0)` has. */
function failuresWithValue(whole: Typed): readonly Failure[] {
  if (whole.type.kind === "null") return [];
  // If one of these is null, so is the whole.
  const needed = new Set([whole]);
  for (const part of needed) if (passesNullOn(part)) for (const operand of operandsOf(part)) needed.add(operand);
  const fields = [...needed].flatMap((part) => (part.kind === "field" ? [part.field] : []));
  return failures(whole).filter((failure) =>
    failure.kind === "unfit"
      ? !fields.some(({ alias, column }) => alias === failure.alias && column === failure.column)
      : !(failure.kind === "no_result" && needed.has(failure.of)),
  );
}

// A failure repeats the values that lead to it. So an inner `try` that tests failures is worked out once, under a name,
// or each level of nesting would multiply the SQL.
function withInnerTriesNamed(tried: Typed, lower: Lower, body: (tried: Typed) => Fragment): Fragment {
  const names = new Map<Typed, string>();
  const named = replaced(tried, (part) => {
    if (part.kind !== "operation") return undefined;
    // Its inputs may be of rows that this statement does not have.
    if (part.operator === "worked_out" && part.unchecked) return part;
    const inner = triedBy(part);
    if (!inner || failuresWithValue(inner).length === 0) return undefined;
    const name = names.get(inner) ?? `_try_${names.size + 1}`;
    names.set(inner, name);
    return { ...part, operator: "given", args: [], options: [name] };
  });
  if (names.size === 0) return body(tried);
  const values = [...names].map(([inner, name]) => fragment`${lowerTry(inner, lower)} AS ${ident(name)}`);
  const given = subquery(fragment`SELECT ${joined(values)} OFFSET 0`);
  return subquery(fragment`SELECT ${body(named)}`, fragment`FROM ${given} AS _once`);
}
