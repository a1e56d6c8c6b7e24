import { templates } from "#generated/templates-targets.js";
import type { Dialect } from "../../core/dialects/index.js";
import type { Audit, QueryContext, Relation } from "../../models/lower/index.js";
import { comment, oneLine, printQuery } from "../../sql/index.js";
import { configBlock, jinjaText } from "./jinja.js";

type Assertion = NonNullable<Audit["assertion"]>;

// dbt sets a test's arguments into its SQL as they are, and runs one that looks like a call of `var` or `env_var`.
const PLAIN = /^[\w -]+$/;

function severity({ blocking }: Audit): string {
  return blocking ? "error" : "warn";
}

/** The audits that are no `assert`, as paths and texts. */
export function singularTests(relation: Relation, context: QueryContext): [string, string][] {
  return relation.audits
    .filter(({ assertion }) => !assertion)
    .map((audit) => [
      `tests/${audit.name}.sql`,
      templates["dbt/test"]({
        config: configBlock({ severity: severity(audit) }),
        description: jinjaText(comment(audit.description)),
        violations: jinjaText(printQuery(audit.violations(context, context.ref(relation.name)))),
      }),
    ]);
}

/** A relation's asserts, as tests for `schema.yml`. One without a `column` is of the whole model. */
export function assertTests(relation: Relation, dialect: Dialect): { column?: string; test: object }[] {
  return relation.audits.flatMap((audit) => {
    if (!audit.assertion) return [];
    const { column, test, args } = genericTest(audit.assertion, dialect);
    return [{ column, test: { [test]: { name: audit.name, arguments: args, config: { severity: severity(audit) } } } }];
  });
}

function genericTest(assertion: Assertion, dialect: Dialect): { column?: string; test: string; args?: object } {
  const { column } = assertion;
  const holds = (expression: string) => ({
    test: "ferryc_expression_is_true",
    args: { expression: jinjaText(expression) },
  });
  switch (assertion.kind) {
    case "holds":
      return holds(oneLine(assertion.condition(dialect)));
    case "not_null":
      return PLAIN.test(column) ? { column, test: "not_null" } : holds(`(${dialect.ident(column)} IS NOT NULL)`);
    case "enum": {
      const { values, quoted } = assertion;
      const literals = values.map((value) => (quoted ? dialect.string(value) : value));
      if (!PLAIN.test(column)) return holds(`(${dialect.ident(column)} IN (${literals.join(", ")}))`);
      const isPlain = quoted && values.every((value) => PLAIN.test(value));
      return {
        column,
        test: "accepted_values",
        args: isPlain ? { values } : { values: literals.map(jinjaText), quote: false },
      };
    }
  }
}
