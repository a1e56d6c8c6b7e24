import type { PathStep } from "../../../runtime/plan/index.js";
import { type Expr, type Sigil, writePath } from "../../syntax/grammar/index.js";

export const SYSTEM_COLUMNS: ReadonlySet<string> = new Set(["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"]);

/** A text that no other path has. `$key` hashes it, so which names it quotes cannot follow the grammar. */
export function pathText(steps: readonly PathStep[]): string {
  return writePath(steps, (name) => /^[\p{L}_][\p{L}\p{N}_]*$/u.test(name));
}

/** What rows are called in SQL, by how many arrays lie between them and the record. */
export function rowAlias(depth: number): string {
  return depth === 0 ? "record" : numbered("item", depth);
}

/** The columns that hold a row's index in each array on the way down to it. */
export function indexColumns(depth: number): readonly string[] {
  return Array.from({ length: depth }, (_, level) => numbered("_index", level + 1));
}

/** Whether a user's alias would hide one that the generated SQL uses. */
export function isOwnAlias(alias: string): boolean {
  return /^(record|item(_\d+)?|stored|element|nest_.*)$/.test(alias);
}

function numbered(name: string, depth: number): string {
  return depth === 1 ? name : `${name}_${depth}`;
}

/** The name, if that is all there is to an expression after this sigil. */
export function soleName(expr: Expr, sigil?: Sigil): string | undefined {
  const name = expr.kind === "path" && expr.sigil === sigil && expr.steps.length === 1 ? expr.steps[0] : undefined;
  return typeof name === "string" ? name : undefined;
}
