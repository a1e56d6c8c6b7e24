import type { DataType } from "../../../../runtime/plan/index.js";
import { meaningOf } from "../../../config/index.js";
import {
  compareLiterals,
  DECIMAL,
  INT64,
  isNumber,
  isTime,
  literalText,
  modelTypeName,
} from "../../../core/types/index.js";
import { ruleName, type UniqueNames } from "../../core/index.js";
import { type Dedupe, type FieldMapping, type FieldRuleDeclaration, placeOf, type Scalar } from "../../read/index.js";
import { enumTargets, TRANSFORMS } from "../transforms/index.js";
import type { Field, Rule } from "./entity.js";
import type { Resolver } from "./resolver.js";

export function sortsOn(dedupe: Dedupe | undefined, field: string): boolean {
  return dedupe !== undefined && [dedupe.field, ...dedupe.tieBreak].some(({ value }) => value === field);
}

/** Whether a null from this mapping of a field may be by design, and so no sign of a failed cast. */
export function mayGiveNull(mapped: FieldMapping): boolean {
  return mapped.kind === "chain" && mapped.transform.some(({ name }) => TRANSFORMS.get(name)?.mayGiveNull);
}

/** Whether a chain parses or converts anything, and so could fail. */
export function hasCast(mapped: FieldMapping): boolean {
  if (mapped.kind !== "chain" || mapped.from.inside.length > 0) return true;
  return mapped.transform.some(({ name }) => TRANSFORMS.get(name)?.canFail);
}

function isNullOnlyByDesign(mapped: FieldMapping): boolean {
  return mayGiveNull(mapped) && !hasCast(mapped);
}

/** What `in_enum` admits: the targets of the `enum_map` that ends the chain. */
export function admittedValues(mapped: FieldMapping): string[] | undefined {
  const last = mapped.kind === "chain" ? mapped.transform.at(-1) : undefined;
  return last?.name === "enum_map" ? enumTargets(last.args.map(({ text }) => text)) : undefined;
}

/** The type that a bound on a field is read as: an int can be compared with a fraction. */
export function boundType(type: DataType): DataType {
  return isNumber(type) ? DECIMAL : type;
}

/** The rules on one field of an entity in the quality system, given each mapping of that field. */
export function fieldRules(
  field: Field,
  mappings: readonly FieldMapping[],
  dedupe: Dedupe | undefined,
  names: UniqueNames,
  resolver: Resolver,
): Rule[] {
  const [first, ...others] = mappings;
  if (!first) return [];
  for (const other of others.filter((mapped) => signature(mapped) !== signature(first))) {
    const message = `the mappings of a merged entity give \`${field.name}\` different rules`;
    resolver.refuse("ResolutionError", other, message, `write the same \`quality\` here as in ${first.span.file}`);
  }
  const isSorted = sortsOn(dedupe, field.name);
  for (const mapped of mappings) {
    for (const rule of mapped.quality) checkAgainstChain(rule, mapped, isSorted, resolver);
  }
  const isImplicit =
    !first.quality.some(({ rule }) => rule === "coercible") && (isSorted || !mappings.every(isNullOnlyByDesign));
  const implicit: FieldRuleDeclaration = {
    ...placeOf(first),
    rule: "coercible",
    onFail: isSorted ? "fail" : "quarantine",
  };
  return [...(isImplicit ? [implicit] : []), ...first.quality].map((declared): Rule => {
    const oneBound = "min" in declared && !(declared.min && declared.max) ? [declared.min ? "min" : "max"] : [];
    const name = names.take(ruleName(field.name, declared.rule, ...oneBound));
    const base = { ...placeOf(declared), name, disposition: declared.onFail, field: field.name };
    checkAgainstType(declared, field, resolver);
    switch (declared.rule) {
      case "range":
      case "length":
        return { ...base, kind: declared.rule, min: declared.min, max: declared.max };
      case "pattern":
        return { ...base, kind: "pattern", regex: declared.regex };
      case "in_set":
        return { ...base, kind: "in_set", values: declared.values.map(({ text }) => text) };
      case "in_enum":
        return {
          ...base,
          kind: "in_enum",
          values: [...new Set(mappings.flatMap((each) => admittedValues(each) ?? []))].sort(),
        };
      default:
        return { ...base, kind: declared.rule };
    }
  });
}

function signature({ quality }: FieldMapping): string {
  return quality
    .map((rule) => JSON.stringify(meaningOf(rule)))
    .sort()
    .join();
}

function checkAgainstChain(
  rule: FieldRuleDeclaration,
  mapped: FieldMapping,
  isSorted: boolean,
  resolver: Resolver,
): void {
  if (rule.rule === "in_enum" && !admittedValues(mapped)) {
    const message = "`in_enum` admits the targets of the `enum_map` that ends the chain, and this chain ends in none";
    resolver.refuse("GuardrailError", rule, message, "make `enum_map` the last step, or list the values with `in_set`");
  }
  if (rule.rule !== "coercible") return;
  if (isSorted && rule.onFail !== "fail") {
    const message = `dedupe sorts on \`${mapped.name}\`, so a value that cannot be read would pick the wrong row`;
    resolver.refuse("DedupeDispositionConflict", rule, message, "write `on_fail: fail`, or remove the rule");
  } else if (!isSorted && isNullOnlyByDesign(mapped)) {
    const message = "this chain gives null by design, and has no cast for `coercible` to watch";
    resolver.refuse("GuardrailError", rule, message, "remove the rule, or use `not_null`");
  }
}

function checkAgainstType(rule: FieldRuleDeclaration, { name, type }: Field, resolver: Resolver): void {
  const unfit = (why: string): undefined =>
    resolver.refuse("GuardrailError", rule, `\`${name}\` is ${modelTypeName(type)}, and ${why}`);
  const checkValues = (values: readonly (Scalar | undefined)[], as: DataType): void => {
    const wrong = values.find((value) => value && literalText(value.text, as) === undefined);
    if (wrong) unfit(`\`${wrong.text}\` is not`);
  };
  if ((rule.rule === "length" || rule.rule === "pattern") && type.kind !== "utf8")
    unfit(`\`${rule.rule}\` is for strings`);
  else if (rule.rule === "in_set") checkValues(rule.values, type);
  else if (rule.rule === "length") checkValues([rule.min, rule.max], INT64);
  else if (rule.rule === "range" && !isNumber(type) && !isTime(type))
    unfit("`range` is for numbers, dates and timestamps");
  else if (rule.rule === "range") {
    checkValues([rule.min, rule.max], boundType(type));
    const [min, max] = [rule.min, rule.max].map((bound) => bound && literalText(bound.text, boundType(type)));
    if (min && max && compareLiterals(min, max, type) > 0) unfit("none is both at least `min` and at most `max`");
  }
}
