import { fieldRead, functionCall, type Typed } from "../typed/index.js";
import { INT64 } from "../types/index.js";

/**
 * `int` of a document's `json` field, which is mostly an integer already. The executor stages those as `bigint`, so
 * only the other values are parsed as `jsonb`, checked and converted. Undefined for any other operand.
 */
export function withIntegersApart(json: Typed, rejects: string): Typed | undefined {
  if (json.kind !== "field" || json.unchecked) return undefined;
  const { alias, column, source, columnsOfInt } = json.field;
  if (!source || !columnsOfInt) return undefined;
  const integers = fieldRead(
    { alias, column: columnsOfInt.integers, source: { ...source, only: "integers" } },
    INT64,
    true,
  );
  const others: Typed = {
    ...json,
    field: {
      alias,
      column: columnsOfInt.others,
      columnWithoutNul: columnsOfInt.othersWithoutNul,
      source: { ...source, only: "others" },
    },
    alsoFails: json.alsoFails?.map((failure) =>
      failure.kind === "unfit" && failure.column === column ? { ...failure, column: columnsOfInt.others } : failure,
    ),
  };
  const converted: Typed = { kind: "call", fn: "int", args: [others], type: INT64, nullable: true, rejects };
  return { ...functionCall("coalesce", INT64, [integers, converted]), nullable: true };
}
