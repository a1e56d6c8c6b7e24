import { isoDateTime } from "../../core/types/index.js";
import type { EntityOutline, RuleOutline } from "../../models/outline/index.js";
import { type About, compareNamed, type Finding, finding } from "./finding.js";

/** Any change to a rule restates the entity. One that eases a quarantine also makes a replay worth running. */
export function diffRules(before: EntityOutline, after: EntityOutline): readonly Finding[] {
  const entity = after.name;
  const about = ({ name }: RuleOutline): About => ({
    subject: `rule:${name}`,
    entity,
    label: `${entity}.${name}`,
    touches: [`${entity}.*`],
  });
  const restated = (rule: RuleOutline, detail: string, more: Partial<Finding>): Finding[] => [
    finding(about(rule), "RESTATING", detail, { backfills: true, ...more }),
  ];
  // Every field of such an entity gets this rule unasked, so it comes and goes with its field.
  const comesWithField = (rule: RuleOutline, other: EntityOutline): boolean =>
    rule.kind === "coercible" && !other.fields.some(({ name, stored }) => stored && rule.fields.includes(name));
  return compareNamed(before.rules, after.rules, {
    added: (rule) => (comesWithField(rule, before) ? [] : restated(rule, "added", { new: showRule(rule) })),
    dropped: (rule) =>
      comesWithField(rule, after)
        ? []
        : restated(rule, "removed", { old: showRule(rule), admits: rule.disposition === "quarantine" }),
    kept: (old, now) =>
      showRule(old) === showRule(now)
        ? []
        : restated(now, "changed", { old: showRule(old), new: showRule(now), admits: mayAdmitMore(old, now) }),
  });
}

function showRule({ kind, min, max, values, test, disposition }: RuleOutline): string {
  const terms = [min && `min ${min}`, max && `max ${max}`, values && JSON.stringify(values), test].filter(Boolean);
  return `${[kind, ...terms].join(" ")}, or ${disposition}`;
}

function mayAdmitMore(old: RuleOutline, now: RuleOutline): boolean {
  if (old.disposition !== "quarantine") return false;
  if (now.disposition === "flag" || old.kind !== now.kind || old.test !== now.test) return true;
  const lower = old.min !== undefined && (now.min === undefined || isBelow(now.min, old.min));
  const higher = old.max !== undefined && (now.max === undefined || isBelow(old.max, now.max));
  return lower || higher || (now.values ?? []).some((value) => !old.values?.includes(value));
}

/** Compares two bounds exactly: both times, or both decimals. */
function isBelow(a: string, b: string): boolean {
  const [early, late] = [isoDateTime(a), isoDateTime(b)];
  if (early !== undefined || late !== undefined) return early === undefined || late === undefined || early < late;
  const scaled = (text: string): bigint => {
    const [whole = "", fraction = ""] = text.split(".");
    return BigInt(whole + fraction.padEnd(a.length + b.length, "0"));
  };
  return scaled(a) < scaled(b);
}
