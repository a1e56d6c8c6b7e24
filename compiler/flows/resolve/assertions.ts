import type { DataType } from "../../../runtime/plan/index.js";
import type { NamedExpression } from "../../config/index.js";
import { checkCondition, type Checked, checkedAt, checkExpression, type Scope } from "../../core/check/index.js";
import { convertValue } from "../../core/coercions/index.js";
import { fieldRead, operation, type Typed } from "../../core/typed/index.js";
import { DECIMAL, formatType, INT64, UTF8 } from "../../core/types/index.js";
import { generatedName } from "../../sql/index.js";
import { error, suggest } from "../../syntax/diagnostics/index.js";
import type { CallExpr, Expr } from "../../syntax/grammar/index.js";
import type { Aggregate, Assertion, Column, Target } from "../ir/index.js";
import type { Context } from "./context.js";
import { rowScope } from "./row-scope.js";

const FUNCTIONS: ReadonlyMap<string, Aggregate["fn"]> = new Map([
  ...(["count", "count_distinct", "sum", "min", "max"] as const).map((fn) => [fn, fn] as const),
  ...(["count", "sum", "min", "max"] as const).map((fn) => [`source.${fn}`, fn] as const),
]);
const NUMBERS: readonly DataType["kind"][] = ["int", "float", "decimal", "json", "null"];
const ORDERED: readonly DataType["kind"][] = ["int", "float", "decimal", "utf8", "enum", "date", "timestamp"];

/** What an assertion can see. */
export interface Totals extends Context {
  readonly targets: readonly Target[];
  /** A target or a column may be missing for an error of its own, so that naming it is no further error. */
  readonly incomplete: boolean;
}

export function resolveAssertion(totals: Totals, { name, expr }: NamedExpression): Checked<Assertion> {
  if (expr.kind !== "binary" || !["==", "!=", "<", "<=", ">", ">="].includes(expr.operator)) {
    return refuse("F0111", expr, "an assertion compares two sides", "for example `count(orders) == source.count()`");
  }
  const aggregates = new Map<string, Aggregate>();
  const scope: Scope = {
    kindOf: () => undefined,
    read: (path) =>
      refuse("F0110", path, `\`${path.text}\` is not a total`, "wrap it in `count`, `sum`, `min` or `max`"),
    call(call) {
      if (!FUNCTIONS.has(call.name) && !call.name.startsWith("source.")) return undefined;
      const { value: aggregate, diagnostics } = aggregateOf(totals, call);
      if (aggregate) aggregates.set(aggregate.name, aggregate);
      return { value: aggregate && totalOf(aggregate), diagnostics };
    },
  };
  const { value: holds, diagnostics } = checkCondition(expr, scope);
  const [left, right] = holds ? [expr.left, expr.right].map((side) => checkExpression(side, scope).value) : [];
  if (!holds || !left || !right) return { diagnostics };
  const assertion: Assertion = {
    name,
    place: expr,
    expression: expr.text,
    aggregates: [...aggregates.values()],
    left,
    right,
    holds,
    allowsEqual: ["==", "<=", ">="].includes(expr.operator),
  };
  return { value: assertion, diagnostics };
}

function totalOf({ name, fn, type, of }: Aggregate): Typed {
  const nullable = !fn.startsWith("count");
  // The least or greatest of what has only been null compares with anything, as null does.
  return fieldRead({ alias: "totals", column: name }, nullable && of?.type.kind === "null" ? of.type : type, nullable);
}

function aggregateOf(totals: Totals, call: CallExpr): Checked<Aggregate> {
  const fn = FUNCTIONS.get(call.name);
  if (!fn) return refuse("F0110", call, `unknown total \`${call.name}\``, suggest(call.name, FUNCTIONS.keys()));
  const { targets } = totals;
  const onSource = call.name.startsWith("source.");
  const giving = (type: DataType, { of, table }: Totalled): Checked<Aggregate> => ({
    value: { name: generatedName(call.text), fn, type, of, table },
    diagnostics: [],
  });
  const [argument, ...more] = call.args;
  if (!argument && fn === "count" && (onSource || targets.length === 1)) {
    return giving(INT64, { table: onSource ? undefined : targets[0]?.config.table });
  }
  if (!argument || more.length > 0) return refuse("F0111", call, `\`${call.name}\` takes one argument`);

  const { value: totalled, diagnostics } = onSource ? inSource(totals, argument) : inTarget(totals, argument, fn);
  if (!totalled) return { diagnostics };
  const { of, table } = totalled;
  if (!of || fn.startsWith("count")) return giving(INT64, totalled);
  if (fn !== "sum" && ORDERED.includes(of.type.kind)) return giving(of.type, totalled);
  if (fn !== "sum" && of.type.kind === "null") return giving(UTF8, totalled);
  if (!NUMBERS.includes(of.type.kind)) return refuse("F0111", call, `\`${fn}\` cannot total ${formatType(of.type)}`);
  // Floats are summed as decimals, or the order of the rows would change the total.
  const decimal = checkedAt(call, convertValue(of, DECIMAL, argument.text));
  if (!decimal.value) return { diagnostics: decimal.diagnostics };
  return giving(DECIMAL, { of: of.type.kind === "int" ? of : decimal.value, table });
}

type Totalled = Pick<Aggregate, "of" | "table">;

function inSource(context: Context, argument: Expr): Checked<Totalled> {
  const { value, diagnostics } = checkExpression(argument, rowScope({ ...context, isAggregated: true }));
  return { value: value && { of: value }, diagnostics };
}

function inTarget({ targets, incomplete }: Totals, argument: Expr, fn: Aggregate["fn"]): Checked<Totalled> {
  if (argument.kind !== "path" || argument.sigil || argument.steps.length > 2) {
    const help = "an expression can be totalled on the `source.` side";
    return refuse("F0110", argument, "expected a table or `table.column`", help);
  }
  const [first = "", second] = argument.steps.map(String);
  const named = targets.find(({ config }) => config.name === first);
  if (named && second === undefined && fn === "count") return { value: { table: named.config.table }, diagnostics: [] };
  const target = second === undefined && targets.length === 1 ? targets[0] : named;
  const wanted = second ?? first;
  const column = target?.columns.find(({ name }) => name === wanted);
  if (target && column) return { value: { table: target.config.table, of: storedValue(column) }, diagnostics: [] };
  if (incomplete) return { diagnostics: [] };
  if (!target) {
    const tables = targets.map(({ config }) => config.name);
    return refuse("F0110", argument, `this flow has no target \`${first}\``, suggest(first, tables));
  }
  const names = target.columns.map(({ name }) => name);
  return refuse("F0110", argument, `\`${target.config.table}\` has no column \`${wanted}\``, suggest(wanted, names));
}

/** A target's column, in the Postgres type that expressions hold its type in. */
function storedValue({ name, type, postgresType: stored }: Column): Typed {
  const column = fieldRead({ alias: "stored", column: name }, type, true);
  return type.kind === "enum" || stored === "json" ? operation("cast", type, [column]) : column;
}

function refuse(code: string, at: Expr, message: string, help?: string): Checked<never> {
  return { diagnostics: [error(code, at, message, help)] };
}
