import { failures, operandsOf, operation, type Operation, tries, type Typed } from "../../core/typed/index.js";
import { BOOL } from "../../core/types/index.js";
import {
  all,
  any,
  type Comparison,
  type Condition,
  type FieldRead,
  type FieldTest,
  holds,
  NEVER,
} from "./condition.js";

/** Records of which it is certain that a predicate drops them, and that it keeps them. It rejects none of either. */
export interface Outcomes {
  readonly drops: Condition;
  readonly keeps: Condition;
}

/** A truth value that an expression is to have. With `orNull`, null does as well. */
interface Wanted {
  readonly truth: boolean;
  readonly orNull: boolean;
}

const OPPOSITE = { "==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<" } as const;
const MIRRORED = { "==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<=" } as const;

export function outcomesOf(predicate: Typed): Outcomes {
  // It is worked out for every record before the filter, and may hand out a number.
  if (partsOf([predicate]).some((part) => isOperation(part, "worked_out"))) return { drops: NEVER, keeps: NEVER };
  const conjuncts = conjunctsOf(predicate);
  const risky = conjuncts.findIndex((part) => !failsOnlyByMisfit(part));
  const safe = risky < 0 ? conjuncts : conjuncts.slice(0, risky);
  const fit = fieldsThatMayMisfit(safe).map((field) => holds({ kind: "fits", field } as const));
  // After a null, `and` goes on to the next part, which may then reject the record.
  const drops = any(safe.map((part) => gives(part, { truth: false, orNull: risky < 0 })));
  const keeps = risky < 0 ? gives(predicate, { truth: true, orNull: false }) : NEVER;
  return { drops: all([drops, ...fit]), keeps: all([keeps, ...fit]) };
}

function isOperation(value: Typed, operator: Operation["operator"]): boolean {
  return value.kind === "operation" && value.operator === operator;
}

function conjunctsOf(value: Typed): readonly Typed[] {
  return isOperation(value, "and") ? operandsOf(value).flatMap(conjunctsOf) : [value];
}

function partsOf(values: readonly Typed[]): readonly Typed[] {
  const reached = new Set(values);
  for (const value of reached) for (const operand of operandsOf(value)) reached.add(operand);
  return [...reached];
}

function fieldsThatMayMisfit(values: readonly Typed[]): readonly FieldRead[] {
  const fields = partsOf(values).filter((part) => part.kind === "field");
  const checked = fields.filter(({ alsoFails }) => alsoFails?.some(({ kind }) => kind === "unfit"));
  return [...new Map(checked.map((read) => [read.field.column, read])).values()];
}

/** What a `try` lets go is counted, so its records must be read too. */
function failsOnlyByMisfit(value: Typed): boolean {
  const columns = new Set(fieldsThatMayMisfit([value]).map(({ field }) => field.column));
  return tries(value).length === 0 && failures(value).every((one) => one.kind === "unfit" && columns.has(one.column));
}

/** Records for which an expression certainly gives what is wanted, provided that its fields fit. */
function gives(value: Typed, wanted: Wanted): Condition {
  if (value.kind === "field") return compares(value, "==", [operation("true", BOOL, [])], wanted);
  if (value.kind !== "operation") return NEVER;
  const { operator, args } = value;
  const [subject, ...others] = args;
  if (!subject) return NEVER;
  const truth = wanted.truth !== (value.negated ?? false);
  switch (operator) {
    case "not":
      return gives(subject, { ...wanted, truth: !truth });
    case "and":
    case "or":
      return ((operator === "and") === truth ? all : any)(args.map((part) => gives(part, wanted)));
    case "is_true":
    case "is_false":
      return gives(subject, { truth: (operator === "is_true") === truth, orNull: !truth });
    case "is_null": {
      const field = fieldIn(subject);
      return field ? holds({ kind: truth ? "null" : "not null", field }) : NEVER;
    }
    case "distinct":
      return compares(subject, "!=", others, { truth, orNull: truth });
    case "in":
      return compares(subject, "==", others, { ...wanted, truth });
    case "between": {
      const bounds = others.map((bound, nth) => compares(subject, nth ? "<=" : ">=", [bound], { ...wanted, truth }));
      return others.every(constantIn) ? (truth ? all : any)(bounds) : NEVER;
    }
    case "==":
    case "!=":
    case "<":
    case "<=":
    case ">":
    case ">=":
      return constantIn(subject) && others[0]
        ? compares(others[0], MIRRORED[operator], [subject], wanted)
        : compares(subject, operator, others, wanted);
    default:
      return NEVER;
  }
}

function compares(
  subject: Typed,
  operator: Comparison,
  others: readonly Typed[],
  { truth, orNull }: Wanted,
): Condition {
  const field = fieldIn(subject);
  const constants = others.flatMap((other) => constantIn(other) ?? []);
  if (!field || constants.length < others.length || constants.length === 0) return NEVER;
  const compared = holds({
    kind: "compare",
    field,
    operator: truth ? operator : OPPOSITE[operator],
    constants,
  } as const);
  return orNull && field.nullable ? any<FieldTest>([compared, holds({ kind: "null", field } as const)]) : compared;
}

/** The value less what only settles its SQL type or its collation. */
function bare(value: Typed): Typed {
  const [inner] = isOperation(value, "by_code_point") || isOperation(value, "exact") ? operandsOf(value) : [];
  return inner ? bare(inner) : value;
}

/** The source's own field, if that is all that the value is. */
function fieldIn(value: Typed): FieldRead | undefined {
  const inner = bare(value);
  // Staging makes a document's null an SQL null, whereas a `jsonb` column may hold JSON's.
  const [json] = isOperation(inner, "without_json_null") ? operandsOf(inner) : [];
  if (json) return fieldsThatMayMisfit([json]).find((field) => field === json);
  return inner.kind === "field" && inner.field.source?.read === "value" ? inner : undefined;
}

function constantIn(value: Typed): Typed | undefined {
  const inner = bare(value);
  return inner.kind === "literal" || isOperation(inner, "true") || isOperation(inner, "false") ? inner : undefined;
}
