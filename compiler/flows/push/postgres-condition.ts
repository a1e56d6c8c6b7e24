import type { DataType } from "../../../runtime/plan/index.js";
import {
  and,
  bracketed,
  byCodePoint,
  cast,
  columnOf,
  type Fragment,
  fragment,
  infix,
  is,
  or,
  PRECEDENCE,
} from "../../core/fragments/index.js";
import { lowerValue } from "../../core/lower/index.js";
import { isText } from "../../core/types/index.js";
import { sql } from "../../sql/index.js";
import { fieldNamed, type Staging, stagedType, withoutLength } from "../ir/index.js";
import { type Condition, type FieldTest, holds, isNever, NEVER, translated } from "./condition.js";

/** Any two servers compare these alike, NaN and the infinities included. Text needs `COLLATE "C"`. */
const COMPARED: readonly DataType["kind"][] = ["bool", "int", "float", "decimal", "date", "timestamp", "uuid"];

/** The condition as SQL over the row `source`; undefined if it holds for none. */
export function postgresCondition(condition: Condition, staging: Staging): Fragment | undefined {
  const tests = translated(condition, (test) => {
    const tested = sqlOf(test, staging);
    return tested ? holds(tested) : NEVER;
  });
  return isNever(tests) ? undefined : joinedTests(tests);
}

function joinedTests(condition: Condition<Fragment>): Fragment {
  if (condition.kind === "test") return condition.test;
  return (condition.kind === "all" ? and : or)(condition.parts.map(joinedTests));
}

function sqlOf(test: FieldTest, staging: Staging): Fragment | undefined {
  const { field, type } = test.field;
  const locked = field.source?.table === staging ? fieldNamed(staging.type, field.source.path[0]) : undefined;
  if (!locked) return undefined;
  // As `extract` casts it, so that both servers test the same value.
  const value = fragment`${columnOf("source", locked.name)}::${{ code: withoutLength(stagedType(locked)) }}`;
  if (test.kind === "fits") return undefined;
  if (test.kind !== "compare") return is(value, test.kind === "null" ? "NULL" : "NOT NULL");
  if (!isText(type) && !COMPARED.includes(type.kind)) return undefined;
  const subject = isText(type) ? byCodePoint(value) : value;
  const constants = test.constants.map((constant) => {
    const lowered = lowerValue(constant);
    return ["date", "timestamp", "uuid"].includes(constant.type.kind) ? cast(lowered, constant.type) : lowered;
  });
  const [only, ...more] = constants;
  if (only && more.length === 0) {
    const operator = test.operator === "==" ? "=" : test.operator === "!=" ? "<>" : test.operator;
    return infix(subject, operator, only, PRECEDENCE.compare);
  }
  return infix(
    subject,
    test.operator === "==" ? "IN" : "NOT IN",
    bracketed(sql`(`, constants, sql`)`),
    PRECEDENCE.match,
  );
}
