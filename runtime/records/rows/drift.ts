import { EXIT, FerryError } from "../../common/index.js";
import { type DataType, type EntitySchema, type Field, innermost, type RowInput } from "../../plan/index.js";

const HELP =
  "run `ferryc discover`, mend any flow that reads what is gone, and compile again. An unfinished run keeps the " +
  "lock that it began with: undo the change to resume it, or else start again with `ferryc run --fresh`";

/** How a source judges a column's type today. */
export interface DriftRules {
  /** What the source calls it. */
  readonly typeName: (now: Field) => string;
  /** In place of `convertsSafely`, for a source whose locked types also depend on the values. */
  readonly isSafe?: (now: Field, locked: Field) => boolean;
}

/** The ways in which a table no longer is what the flow was compiled against, as far as the flow can tell. */
export function driftOf(
  input: RowInput,
  { fields, key }: Pick<EntitySchema, "fields" | "key">,
  { typeName, isSafe = convertsSafely }: DriftRules,
): readonly string[] {
  const { locked } = input;
  if (!locked) return [];
  const columns = new Map(fields.map((field) => [field.name, field]));
  const lockedFields = new Map(locked.fields.map((field) => [field.name, field]));
  const drift: string[] = [];
  for (const name of input.columns) {
    const [now, before] = [columns.get(name), lockedFields.get(name)];
    if (!now) drift.push(`column \`${name}\` is gone`);
    else if (before && !isSafe(now, before)) drift.push(changedType(now, before, typeName(now)));
  }
  if (input.everyColumn) {
    const added = [...columns.keys()].filter((name) => !lockedFields.has(name));
    drift.push(...added.map((name) => `column \`${name}\` was added, and the flow would leave it behind`));
  }
  if (JSON.stringify(key) !== JSON.stringify(locked.key)) {
    drift.push(`its key was [${locked.key.join(", ")}] and is now [${key.join(", ")}]`);
  }
  return drift;
}

export function refuseDrift({ connection, entity }: RowInput, drift: readonly string[]): void {
  if (drift.length === 0) return;
  throw new FerryError({
    code: "F0405",
    exit: EXIT.refused,
    message: `\`${connection}.${entity}\` has drifted from sources.lock.yaml: ${drift.join("; ")}`,
    help: HELP,
  });
}

/** Whether `refuseDrift` threw it. Its code is also that of a table which cannot be read. */
export function isDrift(error: unknown): error is FerryError {
  return error instanceof FerryError && error.help === HELP;
}

function changedType(field: Field, locked: Field, typeName: string): string {
  const [now, before] = [innermost(field.type), innermost(locked.type)];
  if (now.kind === "enum" && before.kind === "enum") {
    const added = now.labels.filter((label) => !before.labels.includes(label));
    if (added.length > 0) return `column \`${field.name}\` has new enum labels: ${added.join(", ")}`;
  }
  return `column \`${field.name}\` is now ${typeName}, which does not convert safely to its locked type`;
}

const VERBATIM_JSON = /^json\b/;
const PADDED = /^character\(/;

/** Whether a cast to the locked type, and then a target column of it, keep every value or else refuse it. */
export function convertsSafely(now: Field, locked: Field): boolean {
  const { kind } = innermost(now.type);
  if (kind === "timestamp" && fractionDigits(now) > fractionDigits(locked)) return false;
  // `jsonb` would drop repeated keys, and `character(n)` would pad.
  if (kind === "json" && VERBATIM_JSON.test(now.declared ?? "") && !VERBATIM_JSON.test(locked.declared ?? ""))
    return false;
  if (PADDED.test(locked.declared ?? "") && !PADDED.test(now.declared ?? "")) return false;
  // Where the excess is spaces, Postgres cuts text to the locked length without a word.
  return mostCharacters(now) <= mostCharacters(locked) && fits(now.type, locked.type);
}

function mostCharacters(field: Field): number {
  return Number(/^(?:character|varchar)\D*\((\d+)\)/.exec(field.declared ?? "")?.[1] ?? Infinity);
}

function fractionDigits(field: Field): number {
  return Number(/^timestamp\((\d)\)/.exec(field.declared ?? "")?.[1] ?? 6);
}

const INTEGER_DIGITS = { 8: 3, 16: 5, 32: 10, 64: 19 } as const;
/** Those whose cast to text is what `string()` gives. */
const PRINTED_ALIKE = new Set<DataType["kind"]>(["utf8", "enum", "bool", "int", "decimal", "uuid", "date", "native"]);

function fits(from: DataType, to: DataType): boolean {
  switch (to.kind) {
    case "utf8":
      return PRINTED_ALIKE.has(from.kind);
    case "int":
      if (from.kind !== "int") return false;
      return from.signed === to.signed ? from.bits <= to.bits : to.signed && from.bits < to.bits;
    case "float":
      return from.kind === "float" ? from.bits <= to.bits : from.kind === "int" && from.bits < to.bits;
    case "decimal": {
      if (!to.digits) return from.kind === "int" || from.kind === "decimal";
      const whole = to.digits.precision - to.digits.scale;
      if (from.kind === "int") return INTEGER_DIGITS[from.bits] <= whole;
      const digits = from.kind === "decimal" ? from.digits : undefined;
      return digits !== undefined && digits.scale <= to.digits.scale && digits.precision - digits.scale <= whole;
    }
    case "timestamp":
      return from.kind === "timestamp" ? !from.zone === !to.zone : from.kind === "date" && !to.zone;
    case "list":
      return from.kind === "list" && fits(from.element, to.element);
    case "enum":
      return from.kind === "enum" && from.labels.every((label) => to.labels.includes(label));
    case "native":
      return from.kind === "native" && from.name === to.name;
    case "struct":
      return from.kind === "json";
    case "bool":
    case "binary":
    case "date":
    case "uuid":
    case "json":
    case "null":
      return from.kind === to.kind;
  }
}
