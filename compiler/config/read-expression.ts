import { error, type Place } from "../syntax/diagnostics/index.js";
import { type Expr, type ExpressionSource, parseExpression } from "../syntax/grammar/index.js";
import { entriesOf, type YamlNode, type YamlString } from "../syntax/yaml/index.js";
import type { NamedExpression, Ordering } from "./flow-config.js";
import type { Problems } from "./problems.js";

/** What `init` writes where only the user can say what the expression is. */
export const TO_FILL_IN = "<fill in>";

/** Nothing, if the node is absent or faulty; the fault has then been reported. */
export function readExpression(node: YamlNode | undefined, problems: Problems): Expr | undefined {
  if (node?.kind !== "string") return undefined;
  if (node.value !== TO_FILL_IN) return parse(node, problems);
  const help = `replace \`${TO_FILL_IN}\` with a field or another expression, or with a constant such as \`"'text'"\`, \`"0"\`, \`"false"\` or \`"date '2026-01-31'"\``;
  problems.add([
    {
      ...error("F0110", node, "the table needs a value here, and `init` found no field for it", help),
      malformed: true,
    },
  ]);
  return undefined;
}

export function parse(source: ExpressionSource, problems: Problems): Expr | undefined {
  const { expr, diagnostics } = parseExpression(source, { anySigil: true });
  problems.add(diagnostics.map((diagnostic) => ({ ...diagnostic, malformed: true })));
  return expr;
}

/** Text that has no positions of its own inside it, such as a key. */
export function wholeSource(value: string, { span, path }: Place): ExpressionSource {
  return { value, span, path, within: () => span };
}

/** `where:` or `expect:`: one expression, or a map of named ones. */
export function readNamedExpressions(node: YamlNode | undefined, problems: Problems): readonly NamedExpression[] {
  const single = readExpression(node, problems);
  if (single) return [{ name: single.text, expr: single }];
  return entriesOf(node).flatMap(({ key, value }) => {
    const expr = readExpression(value, problems);
    return expr ? [{ name: key.value, expr }] : [];
  });
}

/** Splits `asc` or `desc` off the end of an `order_by` entry. */
export function splitDirection(entry: YamlString): Ordering<ExpressionSource> {
  const direction = /\s(asc|desc)$/i.exec(entry.value.trimEnd());
  const value = entry.value.slice(0, direction?.index).trimEnd();
  const by = { value, span: entry.within(0, value.length), path: entry.path, within: entry.within.bind(entry) };
  return { by, descending: direction?.[1]?.toLowerCase() === "desc" };
}
