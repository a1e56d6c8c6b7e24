import type { ConnectorDescription } from "../../../runtime/plan/index.js";
import type { JoinConfig, JoinKeyConfig } from "../../config/index.js";
import { type Checked, checkExpression } from "../../core/check/index.js";
import { comparable, toText } from "../../core/coercions/index.js";
import type { Typed } from "../../core/typed/index.js";
import { formatType } from "../../core/types/index.js";
import { type Diagnostic, error } from "../../syntax/diagnostics/index.js";
import { type Input, type Join, lockedAt, pathText, rowAlias } from "../ir/index.js";
import { aliasOf, type Resolved, take } from "./context.js";
import { type FieldAccess, fieldValues, pathAt, readField } from "./read-field.js";
import { checkIn, locate, type Surroundings, unseenAsJson } from "./row-scope.js";

/** Resolves a join against all that is in scope before it, and chooses how its rows are fetched. */
export function resolveJoin(
  around: Surroundings,
  config: JoinConfig,
  input: Input,
  connector: ConnectorDescription,
): Resolved<Join> {
  const diagnostics: Diagnostic[] = [];
  const alias = aliasOf(around, config);
  const keys = config.keys.flatMap((key) => {
    const { path } = key;
    const own = take(
      diagnostics,
      readField({ staging: input.staging, alias, steps: path.value }, pathAt(path, path.value)),
    );
    const other = take(diagnostics, farSide(around, key));
    if (!own || !other) return [];
    // A key that has only been null may well hold values by the time of the run.
    const pair = comparable(unseenAsJson(own), unseenAsJson(other));
    if (pair) return [{ own: pair[0], other: pair[1] }];
    const message = `\`${pathText(path.value)}\` is ${formatType(own.type)}, which never equals ${formatType(other.type)}`;
    const help = `convert this side, as in \`cast(${key.other.value} as ${formatType(own.type)})\``;
    diagnostics.push(error("F0111", key.other, message, help));
    return [];
  });
  const order = config.cardinality === "many" ? rowOrder(input, alias, config) : [];
  const { driver, rows } = around;
  const onKey = fieldsOnDriverKey(around, config);
  const isOnDriverKey = driver.schema.key.length > 0 && onKey.length === driver.schema.key.length;
  const strategy = chooseStrategy(driver, config, input, connector, onKey);
  if (config.strategy.value === "co_partition" && strategy.strategy !== "co_partition") {
    const message = `\`${config.alias}\` cannot use \`co_partition\`: ${strategy.reason}`;
    diagnostics.push(error("F0112", config.strategy, message, "write `strategy: stage`, or leave it out"));
  }
  return { value: { config, input, alias, rows, isOnDriverKey, keys, order, ...strategy }, diagnostics };
}

function farSide(around: Surroundings, key: JoinKeyConfig): Checked {
  const { other, column, expr } = key;
  const access = columnOf(around, key);
  if (access && column) return readField(access, pathAt(other, column.path));
  return expr ? checkIn(around, (scope) => checkExpression(expr, scope)) : { diagnostics: [] };
}

/** The column that a key's far side names. One such as `o.user-id` is an expression only if there is no such column. */
function columnOf({ driver, joins }: Surroundings, { other, column, expr }: JoinKeyConfig): FieldAccess | undefined {
  if (!column) return undefined;
  const earlier = joins.find((join) => join.input.alias === column.alias);
  const access = earlier
    ? { staging: earlier.input.staging, alias: earlier.alias, optional: true, steps: column.path }
    : { staging: driver.staging, alias: rowAlias(0), steps: column.path };
  if (!expr) return access;
  const { unknown, typedSteps } = lockedAt(access.staging.type, column.path);
  // `json` has every field, so there the text must look like names.
  const looksLikeNames = /^[\p{L}\p{N}_.$-]+$/u.test(other.value);
  const isColumn =
    typedSteps === column.path.length || (looksLikeNames && (unknown === undefined || expr.kind === "path"));
  return isColumn ? access : undefined;
}

/** The joined entity's fields that equal those of the driver's key, in that key's order. */
function fieldsOnDriverKey(around: Surroundings, { keys }: JoinConfig): readonly string[] {
  const { staging, schema } = around.driver;
  return schema.key.flatMap((field) => {
    const onField = keys.find((key) => {
      const access = columnOf(around, key) ?? (key.expr && locate(around, key.expr).value);
      return access?.staging === staging && pathText(access.steps) === pathText([field]) && key.path.value.length === 1;
    });
    return onField?.path.value ?? [];
  });
}

// Without a key, rows that differ in nothing are the only ones left tied.
function rowOrder({ staging, schema }: Input, alias: string, config: JoinConfig): readonly Typed[] {
  if (schema.key.length > 0) return fieldValues(staging, alias, schema.key, config);
  const names = schema.fields.map((field) => field.name);
  return fieldValues(staging, alias, names, config).map((value) =>
    value.type.kind === "native" ? toText(value) : value,
  );
}

function chooseStrategy(
  driver: Input,
  config: JoinConfig,
  input: Input,
  connector: ConnectorDescription,
  rangeFields: readonly string[],
): Pick<Join, "strategy" | "reason" | "rangeFields"> {
  if (config.target !== undefined) return { strategy: "stage", reason: `it is made for each row of ${config.target}` };
  if (config.strategy.value === "stage") return { strategy: "stage", reason: "the flow asks for it" };
  const obstacles: readonly [boolean, string][] = [
    [config.connection !== driver.connection, "it is on another connection than the driver"],
    [!connector.cutsByKey, `a \`${connector.type}\` source is not cut by key`],
    [driver.schema.key.length === 0, "the driver has no key"],
    [
      rangeFields.length < driver.schema.key.length,
      `it is not joined on the driver's key (${driver.schema.key.join(", ")})`,
    ],
  ];
  const reason = obstacles.find(([applies]) => applies)?.[1];
  if (reason === undefined) {
    const indexed = rangeFields[0] === input.schema.key[0];
    const caveat = indexed ? "" : ` (without an index on ${rangeFields.join(", ")}, \`strategy: stage\` is faster)`;
    const why = `it is joined on the driver's key, on the same connection${caveat}`;
    return { strategy: "co_partition", reason: why, rangeFields };
  }
  return { strategy: "stage", reason };
}
