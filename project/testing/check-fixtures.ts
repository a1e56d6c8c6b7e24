import { type Diagnostic, error, suggest } from "../../compiler/syntax/diagnostics/index.js";
import { errorMessage } from "../../runtime/postgres/index.js";
import { isReadable, recordFrom } from "../../runtime/records/documents/index.js";
import { BAD_FIXTURE, type FixtureLine, type TestCase } from "./fixtures.js";
import type { TestEntity } from "./test-entities.js";

const ONE_A_LINE = "a fixture has one JSON object on each line";

/** What can be found wrong with a case's records before Postgres is started. */
export function checkFixtures(testCase: TestCase, entities: ReadonlyMap<string, TestEntity>): Diagnostic[] {
  return [...testCase.fixtures].flatMap(([name, lines]) => {
    const entity = entities.get(name);
    const diagnostics = lines.flatMap((line) =>
      entity?.shape === "rows" ? checkRow(line, entity) : checkDocument(line),
    );
    // A pretty-printed file is one mistake, and not one on every line.
    const isOneMistake = /^\s*[{[]\s*$/.test(lines[0]?.text ?? "") || diagnostics.length === lines.length;
    return isOneMistake ? diagnostics.slice(0, 1) : diagnostics;
  });
}

function checkDocument(line: FixtureLine): Diagnostic[] {
  const record = recordFrom("json", Buffer.from(line.text), () => "not a document");
  return isReadable(record) ? [] : [error(BAD_FIXTURE, line, record.reason, ONE_A_LINE)];
}

function checkRow(line: FixtureLine, { name, schema, required }: TestEntity): Diagnostic[] {
  let row: unknown;
  try {
    row = JSON.parse(line.text);
  } catch (cause) {
    return [error(BAD_FIXTURE, line, `not JSON: ${errorMessage(cause)}`, ONE_A_LINE)];
  }
  if (typeof row !== "object" || row === null || Array.isArray(row)) {
    return [error(BAD_FIXTURE, line, "not an object", ONE_A_LINE)];
  }
  const values = new Map(Object.entries(row));
  const columns = schema.fields.map((field) => field.name);
  const unknown = [...values.keys()].find((key) => !columns.includes(key));
  if (unknown !== undefined) {
    return [error(BAD_FIXTURE, line, `\`${name}\` has no column \`${unknown}\``, suggest(unknown, columns))];
  }
  for (const { name: column, type } of schema.fields) {
    const value: unknown = values.get(column) ?? null;
    if (value === null && required.has(column)) {
      return [error(BAD_FIXTURE, line, `\`${column}\` is NOT NULL in \`${name}\`, and has no value here`)];
    }
    // An array may also be given as Postgres prints it, by itself or as an object's `$text`.
    const isPrinted = type.kind === "list" && typeof value === "string" && /^\s*(\[.*=\s*)?\{/.test(value);
    if (isPrinted) continue;
    if (type.kind === "list" && typeof value !== "object") {
      return [error(BAD_FIXTURE, line, `\`${column}\` is a list`, 'write an array, such as ["a", "b"]')];
    }
    const element = type.kind === "list" ? type.element : type;
    if (element.kind !== "enum") continue;
    const label = [value].flat().find((each) => typeof each === "string" && !element.labels.includes(each));
    if (typeof label === "string") {
      return [error(BAD_FIXTURE, line, `\`${label}\` is no label of \`${column}\``, suggest(label, element.labels))];
    }
  }
  return [];
}
