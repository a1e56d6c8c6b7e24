import { isNumber, modelTypeName } from "../../../core/types/index.js";
import { suggest } from "../../../syntax/diagnostics/index.js";
import { type Column, ruleName, type UniqueNames } from "../../core/index.js";
import { checkExpression, namesIn } from "../expressions/index.js";
import {
  type EntityDeclaration,
  type ExpressionRuleDeclaration,
  placeOf,
  type ReferentialRuleDeclaration,
} from "../../read/index.js";
import { type Entity, isBuilt, type Rule } from "./entity.js";
import type { Resolver } from "./resolver.js";

/** The rules under an entity's own `quality`. `names` already holds those of its fields' rules. */
export function rowRules(
  entity: EntityDeclaration,
  columns: readonly Column[],
  names: UniqueNames,
  resolver: Resolver,
): Rule[] {
  const referentials = entity.quality.filter((rule) => rule.rule === "referential");
  const rules = referentials.flatMap((rule, at): Rule | [] => {
    if (referentials.findIndex(({ via }) => via.value === rule.via.value) === at)
      return referentialRule(rule, entity.name, names, resolver) ?? [];
    return (
      resolver.refuse("GuardrailError", rule.via, `\`${rule.via.value}\` is checked twice`, "remove one rule") ?? []
    );
  });
  for (const rule of entity.quality.filter((declared) => declared.rule === "expression")) {
    if (names.has(rule.name))
      resolver.refuse("GuardrailError", rule, `another rule is already named \`${rule.name}\``, "rename this one");
    names.take(rule.name);
    const resolved = expressionRule(rule, entity.name, columns, resolver);
    if (resolved) rules.push(resolved);
  }
  return rules;
}

export function expressionRule(
  rule: ExpressionRuleDeclaration,
  entity: string,
  columns: readonly Column[],
  resolver: Resolver,
): Extract<Rule, { kind: "expression" }> | undefined {
  const types = new Map(columns.map(({ name, type }) => [name, type]));
  const foreign = namesIn(rule.expr).find(({ value }) => !types.has(value));
  if (foreign) {
    const message = `a rule reads only its own row, and \`${entity}\` has no column \`${foreign.value}\``;
    return resolver.refuse("GuardrailError", foreign, message, suggest(foreign.value, types.keys()));
  }
  const { typed, diagnostics } = checkExpression(rule.expr, (name) => types.get(name));
  resolver.diagnostics.push(...diagnostics);
  if (!typed) return undefined;
  if (typed.type.kind !== "bool") {
    const message = `a rule must be true or false, and this is ${modelTypeName(typed.type)}`;
    return resolver.refuse("GuardrailError", rule.expr, message, "compare it with something");
  }
  return { ...placeOf(rule), kind: "expression", name: rule.name, disposition: rule.onFail, expression: typed };
}

function referentialRule(
  rule: ReferentialRuleDeclaration,
  entity: string,
  names: UniqueNames,
  resolver: Resolver,
): Rule | undefined {
  const { via, onMissing } = rule;
  const { relationships } = resolver.documents.entities;
  const relationship = relationships.find(({ name }) => name === via.value);
  if (!relationship) {
    const known = relationships.map(({ name }) => name);
    return resolver.refuse(
      "GuardrailError",
      via,
      `there is no relationship \`${via.value}\``,
      suggest(via.value, known),
    );
  }
  if (relationship.from.value !== entity) {
    const { value: from } = relationship.from;
    return resolver.refuse(
      "GuardrailError",
      via,
      `\`${via.value}\` starts at \`${from}\``,
      `put the rule on \`${from}\``,
    );
  }
  if (relationship.to.value === entity) {
    const message = `\`${via.value}\` leads back to \`${entity}\`, whose table is not built until its rules have run`;
    return resolver.refuse("GuardrailError", via, message, "write a `reconcile` check instead");
  }
  const unknownMember = onMissing === "unknown_member";
  const name = names.take(ruleName(via.value, "referential"));
  return {
    ...placeOf(rule),
    kind: "referential",
    name,
    disposition: unknownMember ? "flag" : onMissing,
    relationship,
    unknownMember,
  };
}

/** What can be said of a `referential` rule only once every entity is known. */
export function checkParents(entity: Entity, entities: ReadonlyMap<string, Entity>, resolver: Resolver): void {
  for (const rule of entity.rules.filter((each) => each.kind === "referential")) {
    const { to, via } = rule.relationship;
    const parent = entities.get(to.value);
    const refuse = (message: string, help?: string): undefined =>
      resolver.refuse("GuardrailError", rule, message, help);
    if (!parent || !isBuilt(parent)) {
      refuse(`nothing builds \`${to.value}\`, so every row would be an orphan`, "map it, or remove the rule");
      continue;
    }
    for (const pair of via) {
      const own = entity.columns.find(({ name }) => name === pair.from.value)?.type;
      const other = parent.columns.find(({ name }) => name === pair.to.value)?.type;
      const [ownName, otherName] = [`\`${entity.name}.${pair.from.value}\``, `\`${parent.name}.${pair.to.value}\``];
      if (!own || !other) refuse(`no mapping supplies ${own ? otherName : ownName}`, "map it, or remove the rule");
      else if (own.kind !== other.kind && !(isNumber(own) && isNumber(other))) {
        refuse(
          `${ownName} is ${modelTypeName(own)}, and ${otherName} is ${modelTypeName(other)}`,
          "give them one type",
        );
      } else if (rule.unknownMember && (via.length > 1 || own.kind !== "utf8")) {
        refuse(
          "`unknown_member` writes `__unknown__`, so it needs a foreign key of one string column",
          "use `flag` or `quarantine`",
        );
      }
    }
  }
}
