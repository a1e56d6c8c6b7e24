import type { DataType } from "../../../runtime/plan/index.js";
import { COMPUTED_PLACES, type Dialect, FLOAT_DIGITS, READ_PLACES } from "../../core/dialects/index.js";
import { BOOL, UTF8 } from "../../core/types/index.js";
import { refuse } from "../../models/core/index.js";
import type { Relation } from "../../models/lower/index.js";
import { mappedEntities } from "../../models/lower/silver/index.js";
import { type FieldMapping, pathsOf } from "../../models/read/index.js";
import { caseOf, type Code, printQuery, sql } from "../../sql/index.js";
import type { Diagnostic, Place } from "../../syntax/diagnostics/index.js";
import type { TargetInput } from "../core/index.js";
import { exportContext } from "./export-context.js";

// Where DuckDB and Trino would compute other values than Postgres, the export is refused, or else its query stops.

const STRING_OR_NAME = /'(?:[^']|'')*'|"(?:[^"]|"")*"/g;
const ESCAPE_OR_CLASS = /\\.|\[(?:\\.|[^\]\\])*\]/gsu;

/** The same dialect, but one that stops at a text for which its `\d`, `\s` or `\w` may not be Postgres's. */
export function withAsciiClasses(dialect: Dialect): Dialect {
  if (dialect.name === "postgres") return dialect;
  const guarded = (result: Code, text: Code, regex: string, type: DataType): Code => {
    if (!regex.match(/\\./gsu)?.some((escape) => /[dsw]/i.test(escape))) return result;
    const message = `UnsupportedByTarget: write out the characters of each class in ${regex}, as [0-9] does, to match `;
    const when = dialect.matches(text, String.raw`[^\t\n\r -~]`);
    return caseOf([{ when, result: dialect.raise(message, text, type) }], { otherwise: result });
  };
  return {
    ...dialect,
    matches: (text, regex) => guarded(dialect.matches(text, regex), text, regex, BOOL),
    regexExtract: (text, regex, group) => guarded(dialect.regexExtract(text, regex, group), text, regex, UTF8),
  };
}

/** Refuses what the engine cannot compute as Postgres does. */
export function inexactValues({ dialect, relations, silver }: TargetInput): Diagnostic[] {
  if (dialect.name === "postgres") return [];
  const ofFields = mappedEntities(silver).flatMap(({ mappings, columns }) =>
    mappings.flatMap(({ fields }) =>
      fields.flatMap((field) => checkField(field, columns.find(({ name }) => name === field.name)?.type, dialect)),
    ),
  );
  // A step's SQL is its author's, for whichever engine they wrote it.
  const computed = relations.filter(({ role }) => role === "entity" || role === "rollup");
  return [...ofFields, ...computed.flatMap((relation) => checkArithmetic(relation, dialect))];
}

function inexact(place: Place, message: string, wayOut: string): Diagnostic[] {
  return [refuse("UnsupportedByTarget", place, message, `${wayOut}, or export for \`postgres\``)];
}

function checkField(field: FieldMapping, type: DataType | undefined, { name: engine }: Dialect): Diagnostic[] {
  const steps = field.kind === "chain" ? field.transform : [];
  const choice = steps.find(
    ({ name, args }) => name === "regex_extract" && args[0]?.text.replace(ESCAPE_OR_CLASS, "").includes("|"),
  );
  if (choice) {
    const message = `for \`${field.name}\`, ${engine} would extract the first alternative that matches, and not the longest`;
    return inexact(choice, message, "write the pattern without `|`");
  }
  const readsJson =
    pathsOf(field).some(({ inside }) => inside.length > 0) || steps.some(({ name }) => name === "json_path");
  if (!readsJson || type?.kind !== "decimal" || (type.digits?.precision ?? 0) <= FLOAT_DIGITS) return [];
  const message = `${engine} would read \`${field.name}\` out of JSON through a float, which keeps ${FLOAT_DIGITS} digits`;
  return inexact(field, message, `give it at most ${FLOAT_DIGITS} digits or a source column of its own`);
}

function checkArithmetic(relation: Relation, dialect: Dialect): Diagnostic[] {
  const { name } = relation.name;
  const context = exportContext({ dialect, ref: () => sql`relation`, runId: sql`NULL`, runTime: sql`NULL` });
  const text = printQuery(relation.select(context)).replace(STRING_OR_NAME, "");
  const limits = [
    { places: READ_PLACES, of: "a float, a rate or an operand without a type" },
    { places: COMPUTED_PLACES, of: "a quotient" },
  ];
  const limit = limits.find(({ places }) => text.includes(`DECIMAL(38,${places})`));
  if (!limit) return [];
  const column = relation.columns.find(
    ({ type }) => type.kind === "decimal" && (type.digits?.scale ?? 0) > limit.places,
  );
  if (!column) return [];
  const message = `\`${name}.${column.name}\` has more places than the ${limit.places} that ${dialect.name} keeps of ${limit.of}`;
  return inexact(relation, message, "give it fewer");
}
