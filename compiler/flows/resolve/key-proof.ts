import type { Condition, DataType } from "../../../runtime/plan/index.js";
import type { Expr } from "../../syntax/grammar/index.js";
import { type Column, fieldNamed, type Identity, type Input, type Rows, soleName, type Target } from "../ir/index.js";
import { contextOfLet } from "./named-values.js";
import { locate, type Surroundings } from "./row-scope.js";

// Types in which values that the source tells apart stay apart. `json` does not: the double and the decimal 0.1 meet.
const EXACT: readonly DataType["kind"][] = ["int", "utf8", "uuid", "bool", "date", "timestamp", "enum"];

/** Functions that give different results for different arguments of these types. */
const ONE_TO_ONE: Readonly<Record<string, readonly DataType["kind"][]>> = {
  string: ["int", "utf8", "uuid"],
  int: ["int"],
  uuid_of: ["int", "utf8", "uuid"],
  id_of: ["int", "utf8", "uuid"],
};

/** What an expression provably keeps apart. */
export function identityOf(
  expr: Expr,
  around: Surroundings,
  kinds: readonly DataType["kind"][] = EXACT,
): Identity | undefined {
  if (expr.kind === "call") {
    const [argument, ...others] =
      ["uuid_of", "id_of"].includes(expr.name) && expr.args[0]?.kind === "string" ? expr.args.slice(1) : expr.args;
    const accepted = Object.hasOwn(ONE_TO_ONE, expr.name) ? ONE_TO_ONE[expr.name] : undefined;
    return accepted && argument?.kind === "path" && others.length === 0
      ? identityOf(argument, around, accepted)
      : undefined;
  }
  if (expr.kind !== "path") return undefined;
  if (expr.sigil === "index") return { kind: "index" };
  if (expr.sigil === "key") return { kind: "key" };
  if (expr.sigil === "parent") {
    const name = soleName(expr, "parent");
    const column = name === undefined ? undefined : around.parent?.columns.get(name);
    return column && kinds.includes(column.type.kind) ? { kind: "parent", column: column.name } : undefined;
  }
  const nth = expr.steps.length === 0 ? around.lets.findIndex(({ name }) => name === expr.sigil) : -1;
  const named = around.lets[nth];
  if (named) return identityOf(named.expr, contextOfLet(around, nth), kinds);
  const access = locate(around, expr).value;
  if (access?.staging !== around.driver.staging) return undefined;
  const field = access.steps.length === 1 ? fieldNamed(access.staging.type, access.steps[0]) : undefined;
  return field && kinds.includes(field.type.kind) ? { kind: "field", name: field.name } : undefined;
}

/**
 * The conditions under which two rows could share a key, or undefined if they always could.
 * A duplicate that is found after the load cannot be dead-lettered, so only a proof spares the check.
 */
export function keyMayRepeatWhen(
  driver: Input,
  rows: Rows,
  key: readonly Column[],
  parent?: Target,
): readonly Condition[] | undefined {
  const kept = key.flatMap((column) => column.identity ?? []);
  const tellsApartBelow = (depth: number): boolean =>
    rows.path.length === depth || (rows.path.length === depth + 1 && kept.some(({ kind }) => kind === "index"));
  const keepsColumn = ({ name }: Column): boolean => kept.some((one) => one.kind === "parent" && one.column === name);
  const keepsField = (name: string): boolean => kept.some((one) => one.kind === "field" && one.name === name);

  if (parent?.key.length && parent.key.every(keepsColumn) && tellsApartBelow(parent.rows.path.length))
    return ["appending"];
  const keepsRecord = driver.schema.key.length > 0 && driver.schema.key.every(keepsField) && tellsApartBelow(0);
  return keepsRecord || kept.some(({ kind }) => kind === "key") ? ["appending", "keys_may_repeat"] : undefined;
}
