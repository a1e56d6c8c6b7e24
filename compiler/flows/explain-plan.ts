import type {
  FlowStrategy,
  Plan,
  PlanColumn,
  PlanFlow,
  PlanInput,
  PlanJoin,
  PlanPredicate,
  PlanTarget,
  Step,
} from "../../runtime/plan/index.js";
import { describeConditions } from "../sql/index.js";

type SqlOf = (step: Step) => string;

const WAITS = { reads: "reads its table", declared: "declared", shares: "takes turns with it" };

/** What a plan will do and why, for people. The first line is the config hash. */
export function explainPlan(
  plan: Plan,
  sqlOf: SqlOf,
  strategyOf: (plan: Plan, flow: PlanFlow) => FlowStrategy,
): string {
  const order = plan.flows.map(({ name, after }) => {
    const waits = after.map(({ flow, reason }) => `${flow} (${WAITS[reason]})`);
    return waits.length > 0 ? `${name}, after ${waits.join(", ")}` : name;
  });
  const { onError, maxErrors } = plan.runtime;
  const sections = [
    [`config ${plan.config_hash}`, `migration ${plan.name}, ${errorPolicy(onError, maxErrors)}`],
    ...(order.length > 0 ? [["order (flows that wait for none run at the same time)", ...indent(order)]] : []),
    ...plan.flows.map((flow) => [
      `flow ${flow.name}`,
      ...indent(explainFlow(plan, flow, strategyOf(plan, flow), sqlOf)),
    ]),
  ];
  return sections.map((lines) => lines.join("\n")).join("\n\n");
}

function errorPolicy(onError: string, maxErrors: number | undefined): string {
  return `on_error: ${onError}${maxErrors === undefined ? "" : `, max_errors: ${maxErrors}`}`;
}

function explainFlow(plan: Plan, flow: PlanFlow, strategy: FlowStrategy, sqlOf: SqlOf): readonly string[] {
  const { onError, maxErrors } = flow.runtime;
  const key = flow.driver.key.length > 0 ? `key ${flow.driver.key.join(", ")}` : "no key";
  return [
    `driver: ${entityOf(flow.driver)} (${key})`,
    ...flow.joins.filter(({ target }) => target === undefined).map(explainJoin),
    ...(flow.lets ?? []).map(({ name, expression }) => `let $${name} = ${expression}`),
    ...(flow.cycle ? [`missing keys are settled once these have loaded: ${flow.cycle.flows.join(", ")}`] : []),
    ...flow.where.map(explainPredicate),
    ...explainPushed(flow),
    ...(flow.newFields ? [`new_fields: ${flow.newFields}`] : []),
    `sink: ${flow.sink}, ${flow.mode}, ${exactlyOnce(strategy)}`,
    ...(onError === undefined && maxErrors === undefined
      ? []
      : [`its own ${errorPolicy(onError ?? plan.runtime.onError, maxErrors)}`]),
    ...(flow.directCopy ? ["a plain copy: into a new table it skips staging"] : []),
    ...flow.enums.map(({ name, labels }) => `enum ${name}: ${labels.join(", ")}`),
    ...flow.targets.flatMap((target) => [`table ${target.table}`, ...indent(explainTarget(flow, target, sqlOf))]),
    ...flow.expect.map(({ name, expression }) => `expect ${name}: ${expression}`),
  ];
}

function explainJoin({ alias, input, cardinality, keys, strategy, reason }: PlanJoin): string {
  const on = keys.map(({ column, equals }) => `${alias}.${column} = ${equals}`).join(" and ");
  return `join ${alias}: ${entityOf(input)}, ${cardinality}, on ${on}; ${strategy}, because ${reason}`;
}

function entityOf(input: PlanInput): string {
  if (input.shape === "rows" && input.only) return `only ${input.connection}.${input.entity}`;
  const includes = input.shape === "rows" ? input.locked?.includes : undefined;
  return `${input.connection}.${input.entity}${includes?.length ? `, with the inheriting ${includes.join(", ")}` : ""}`;
}

function exactlyOnce({ name, reason }: FlowStrategy): string {
  return name === "TxnWithState" ? name : `${name} (${reason})`;
}

function explainPredicate({ name, expression }: PlanPredicate): string {
  return name === expression ? `where: ${expression}` : `where ${name}: ${expression}`;
}

function explainPushed({ pushedFilters = [], driver }: PlanFlow): readonly string[] {
  const names = [...new Set(pushedFilters.map(({ predicate }) => predicate))];
  if (names.length === 0) return [];
  const when = driver.shape === "documents" ? ", if that is most of them" : "";
  return [
    `pushed to ${driver.connection}: ${names.join("; ")}`,
    `  records that it is certain to drop stay there${when}; the source counts them, as read and as filtered`,
  ];
}

function explainTarget(flow: PlanFlow, target: PlanTarget, sqlOf: SqlOf): readonly string[] {
  const { parent, unnest, distinct, key, lateKey } = target;
  const width = Math.max(...target.columns.map(({ name }) => name.length));
  const built = lateKey ? `; built after the load, unless ${describeConditions(lateKey.earlyWhen)}` : "";
  const kept = distinct?.orderBy
    ? `the first by ${distinct.orderBy.join(", ")}, then by the driver's key`
    : "its rows must be equal";
  const ddl = [
    target.create,
    ...(lateKey ? [lateKey.step] : []),
    ...target.indexes.map((index) => index.create),
    ...target.foreignKeys.map((one) => one.add),
  ];
  return [
    ...(target.sharedBy ? [`shared by: ${target.sharedBy.join(", ")}`] : []),
    ...(parent === undefined ? [] : [`parent: ${parent}`]),
    ...(unnest === undefined ? [] : [`unnest: ${unnest}`]),
    ...flow.joins.filter((join) => join.target === target.table).map(explainJoin),
    ...target.where.map(explainPredicate),
    key.length > 0 ? `key: ${key.join(", ")}${built}` : "key: none",
    ...(distinct ? [`one row for each key: ${kept}`] : []),
    "columns:",
    ...indent(target.columns.map((column) => `${column.name.padEnd(width)}  ${explainColumn(column)}`)),
    "DDL:",
    ...indent(ddl.flatMap((step) => sqlOf(step).trim().split("\n")).filter((line) => !line.startsWith("--"))),
  ];
}

function explainColumn({ name, typeName, expression, exact, onMissing, looksIn, ifNull }: PlanColumn): string {
  return [
    `${typeName} = ${expression}`,
    ...(exact ? [exact.includes(name) ? "exact" : `exact: ${exact.join(", ")}`] : []),
    ...(onMissing ? [`on_missing: ${onMissing}, if ${looksIn} has no such key`] : []),
    ...(ifNull ? [`if_null: ${ifNull}`] : []),
  ].join("; ");
}

function indent(lines: readonly string[]): readonly string[] {
  return lines.map((line) => `  ${line}`);
}
