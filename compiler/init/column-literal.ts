import { literal, type Sql, sql, trusted } from "../sql/index.js";
import type { DocumentColumn } from "./document-columns.js";

/**
 * A value from an index's filter or a validator, as SQL that compares with the column as it does in the source. Nothing if
 * the column is of another kind, or mixes kinds that its type no longer tells apart.
 */
export function columnLiteral({ type, field }: DocumentColumn, value: unknown): Sql | undefined {
  const [only, another] = field?.kinds ?? [];
  if (another || type?.kind === "json") return undefined;
  if (only?.kind === "bool" && typeof value === "boolean") return value ? sql`true` : sql`false`;
  if (only?.kind === "string" && typeof value === "string") {
    return value.includes("\0") ? undefined : literal(value);
  }
  if (only?.kind === "number" && type?.kind !== "utf8" && typeof value === "number") {
    return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? trusted(String(value)) : undefined;
  }
  const date: unknown = typeof value === "object" && value !== null && "$date" in value && value.$date;
  return only?.kind === "date" && typeof date === "string" ? literal(date) : undefined;
}
