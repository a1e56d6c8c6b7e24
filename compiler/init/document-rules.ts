// A validator's rules, where the data obeys them: `required` becomes `nullable: false`, and `enum` a check.
import type { EntityProfile, LeftBehind, ValidatorRule } from "../../runtime/plan/index.js";
import { ident, join, type Sql, sql } from "../sql/index.js";
import { count } from "../syntax/diagnostics/index.js";
import { columnLiteral } from "./column-literal.js";
import type { Remainder } from "./document-indexes.js";
import type { Place } from "./document-tables.js";

export function addRules(entity: EntityProfile, places: ReadonlyMap<string, Place>): Remainder {
  const { rules = [], unchecked = [] } = entity.validator ?? {};
  const statements: Sql[] = [];
  const leftBehind: LeftBehind[] = [];
  for (const rule of rules) {
    const place = places.get(rule.field);
    const leave = (reason: string): void =>
      void leftBehind.push({ kind: "rule", name: `${rule.kind} of ${entity.name}.${rule.field}`, reason });
    if (rule.violations > 0) leave(`it is broken ${count(rule.violations, "time")}`);
    else if (entity.sampled) leave("not every document was read");
    else if (!place) leave("the field has no column of its own");
    else if (rule.kind === "enum") {
      const check = checkOf(rule, place);
      if (check) statements.push(check);
      else leave("the column does not have one plain type");
    } else if (!place.column.isNeverNull || !isRequiredAllTheWay(rule, rules))
      leave("the object that holds it is optional");
    else if (!place.table.key.includes(place.column.name))
      place.column.more = { ...place.column.more, nullable: false };
  }
  if (unchecked.length > 0)
    leftBehind.push({ kind: "validator", name: entity.name, reason: `its ${unchecked.join(", ")}` });
  return { statements, leftBehind };
}

/** Whether the objects between the field and its row are required too. If not, the application may leave one out. */
function isRequiredAllTheWay({ path }: ValidatorRule, rules: readonly ValidatorRule[]): boolean {
  const above = path.slice(0, -1);
  if (typeof above.at(-1) !== "string") return true;
  const outer = rules.find((rule) => rule.kind === "required" && JSON.stringify(rule.path) === JSON.stringify(above));
  return outer !== undefined && isRequiredAllTheWay(outer, rules);
}

function checkOf({ values }: Extract<ValidatorRule, { kind: "enum" }>, { table, column }: Place): Sql | undefined {
  // The column cannot hold a value of another kind in any case.
  const allowed = values.flatMap((value) => columnLiteral(column, value) ?? []);
  if (allowed.length === 0) return undefined;
  return sql`ALTER TABLE ${ident(table.table)} ADD CHECK (${ident(column.name)} IN (${join(allowed)}));`;
}
