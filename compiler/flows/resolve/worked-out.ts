// Values that no expression over one row can give: the number of `id_of`, the rows of a `many` join as a list, and
// whether a referenced key is missing. A step works each out beforehand, into a table that the expression then reads.
import type { DataType } from "../../../runtime/plan/index.js";
import { applyFunction, type Checked, checkedAt, checkExpression, type Scope } from "../../core/check/index.js";
import { type Failure, failures, fieldRead, operation, quote, type Typed } from "../../core/typed/index.js";
import { BOOL, INT64, UTF8 } from "../../core/types/index.js";
import { error } from "../../syntax/diagnostics/index.js";
import { type CallExpr, childrenOf, type Expr } from "../../syntax/grammar/index.js";
import { fieldNamed, type Join, type Rows, soleName, type WorkedOutKind } from "../ir/index.js";
import { joinedRows } from "./rows.js";
import type { Surroundings } from "./row-scope.js";

const AGGREGATES: readonly string[] = ["count", "sum", "min", "max", "avg", "any", "all"];

type ScopeOf = (around: Surroundings) => Scope;

interface Wanted {
  readonly kind: WorkedOutKind;
  /** What its table would best be called, and what tells it from any other of these rows. */
  readonly name: string;
  readonly meaning: string;
  readonly rows: Rows | undefined;
  readonly detail: string;
  readonly type: DataType;
  readonly inputs: readonly Typed[];
}

/** analyse/worked-out.ts reads this back. */
export function workedOut(around: Surroundings, { kind, name, meaning, rows, detail, type, inputs }: Wanted): Typed {
  const alias = around.name(name, JSON.stringify([kind, rows?.name, meaning]));
  const column = fieldRead({ alias, column: "value" }, type, true);
  return operation("worked_out", type, [column, ...inputs], { options: [kind, rows?.name ?? "", detail, meaning] });
}

/** A name that needs no quotes, from the first words of a text. */
function nameFrom(text: string): string {
  return (text.toLowerCase().match(/[a-z0-9]+/g) ?? []).slice(0, 6).join("_");
}

/** The calls that only a flow can check; undefined for any other. */
export function checkFlowCall(around: Surroundings, call: CallExpr, scopeOf: ScopeOf): Checked | undefined {
  if (call.name === "id_of") return numberOf(around, call, scopeOf);
  const [argument, ...more] = call.args;
  const join = argument && more.length === 0 && AGGREGATES.includes(call.name) && manyJoinIn(around, argument);
  return join && argument ? aggregateOver(around, call, argument, join, scopeOf) : undefined;
}

function numberOf(around: Surroundings, call: CallExpr, scopeOf: ScopeOf): Checked {
  const [tag, argument, ...more] = call.args;
  const refuse = (at: Expr, message: string, help: string): Checked => ({
    diagnostics: [error("F0111", at, message, help)],
  });
  if (!tag || !argument || more.length > 0) {
    return refuse(
      call,
      "`id_of` takes a tag and one value",
      "write `id_of('user', _id)`; for several values, number their `uuid_of`",
    );
  }
  if (tag.kind !== "string")
    return refuse(tag, "the tag of `id_of` is text in single quotes", "write `id_of('user', _id)`");
  if (around.isAggregated) return refuse(call, "numbers of `id_of` are not for totals", "total another value");
  const { value, diagnostics } = checkExpression(argument, scopeOf(around));
  if (!value) return { diagnostics };
  const nullable = value.nullable || value.type.kind === "json";
  const text = operation("identity_text", UTF8, [value], { nullable });
  const name = nameFrom(`id_of ${tag.value} ${argument.text}`);
  const number = workedOut(around, {
    kind: "id",
    name,
    meaning: call.text,
    rows: around.rows,
    detail: tag.value,
    type: INT64,
    inputs: [text],
  });
  return { value: { ...number, nullable }, diagnostics };
}

/** The first `many` join that the expression names, outside any aggregate of its own. */
function manyJoinIn(around: Surroundings, expr: Expr): Join | undefined {
  if (expr.kind !== "path")
    return childrenOf(expr)
      .map((child) => manyJoinIn(around, child))
      .find((join) => join !== undefined);
  const [first, ...rest] = expr.steps;
  const join = around.joins.find(({ config, input }) => config.cardinality === "many" && input.alias === first);
  if (expr.sigil || !join || around.rows?.staging === join.input.staging) return undefined;
  const isField = fieldNamed((around.rows?.staging ?? around.driver.staging).type, first) !== undefined;
  return isField && (rest.length === 0 || around.rows?.path.length) ? undefined : join;
}

function aggregateOver(around: Surroundings, call: CallExpr, argument: Expr, join: Join, scopeOf: ScopeOf): Checked {
  const { alias } = join.input;
  const isWhole = soleName(argument) === alias;
  if (isWhole && call.name !== "count") {
    const help = `write \`${call.name}(${alias}.<column>)\``;
    return {
      diagnostics: [error("F0111", argument, `\`${call.name}\` needs a value of each row of \`${alias}\``, help)],
    };
  }
  const rows = joinedRows(join, { name: alias, table: "", place: call });
  const joins = around.joins.filter((each) => !each.rows);
  const { value: each, diagnostics } = isWhole
    ? { value: operation("true", BOOL, []), diagnostics: [] }
    : checkExpression(argument, scopeOf({ ...around, joins, rows, parent: undefined, isAggregated: true }));
  if (!each) return { diagnostics };

  const type: DataType = { kind: "list", element: each.type };
  const inputs = [each, ...join.keys.map(({ own }) => own)];
  const list = workedOut(around, {
    kind: "list",
    name: nameFrom(`all ${argument.text}`),
    meaning: isWhole ? `the rows of ${alias}` : `${argument.text} for each row of ${alias}`,
    rows: undefined,
    detail: alias,
    type,
    inputs,
  });
  const [column] = list.kind === "operation" ? list.args : [];
  const alsoFails: readonly Failure[] =
    column?.kind === "field" && failures(each).length > 0
      ? [
          {
            kind: "not_null",
            of: fieldRead({ ...column.field, column: "problem" }, UTF8, true),
            reason: `${quote(call.text)}: fails for a row of ${alias}`,
          },
        ]
      : [];
  return checkedAt(call, applyFunction(call, [{ ...list, unchecked: true, alsoFails, expr: argument }]));
}
