import type { DataType } from "../../../runtime/plan/index.js";
import { toText, unwrap } from "../coercions/index.js";
import { exact, fieldsRead, isProblem, operandsOf, replaced, type Typed } from "../typed/index.js";
import { isScalar, isText } from "../types/index.js";
import type { FunctionSpec } from "./function-spec.js";

function mayHoldText(type: DataType): boolean {
  return type.kind === "list" ? mayHoldText(type.element) : isText(type) || !isScalar(type);
}

/** Whether it aggregates the text of a `many` join's documents, whose NULs reject the record before it gets here. */
function aggregatesText(value: Typed): boolean {
  if (value.kind !== "operation" || value.operator !== "worked_out") {
    return !value.unchecked && operandsOf(value).some(aggregatesText);
  }
  const [, each] = value.args;
  if (value.type.kind !== "list" || !each || !mayHoldText(value.type)) return false;
  return fieldsRead([each]).some(({ columnWithoutNul }) => columnWithoutNul !== undefined);
}

// Postgres cannot hold a NUL, so there is no SQL that drops one. The fields are staged a second time, without theirs.
function readWithoutNul(part: Typed): Typed | undefined {
  // Its value is settled elsewhere, and must stay the one that was checked there.
  if (part.unchecked || (part.kind === "operation" && part.operator === "worked_out")) return part;
  if (part.kind !== "field" || !mayHoldText(part.type)) return undefined;
  const { alias, column, source, columnWithoutNul } = part.field;
  if (columnWithoutNul === undefined || !source) return undefined;
  return {
    ...part,
    field: {
      ...part.field,
      column: columnWithoutNul,
      columnWithoutNul: undefined,
      source: { ...source, withoutNul: true },
    },
    alsoFails: part.alsoFails?.map((failure) =>
      failure.kind === "unfit" && failure.alias === alias && failure.column === column
        ? { ...failure, column: columnWithoutNul }
        : failure,
    ),
  };
}

export const WITHOUT_NUL: FunctionSpec = {
  parameters: { s: "any" },
  returns([s]) {
    if (aggregatesText(s)) {
      const help = "put it inside the aggregate, as in `max(without_nul(l.name))`";
      return { problem: "`without_nul` cannot reach the rows of a `many` join from here", help };
    }
    if (s.type.kind === "list" || s.type.kind === "struct") return replaced(s, readWithoutNul);
    const text = unwrap(s, "text", "`without_nul`");
    return isProblem(text) ? text : replaced(toText(exact(text)), readWithoutNul);
  },
  doc: "The text [without its NULs](expressions.md#nul-characters), which otherwise reject a document. It also takes a list or a struct that holds text.",
  examples: { "without_nul(address.city)": "Oslo" },
};
