// ferryc carries no change of schema over. So where `init` copied a schema, the sink's is right only while the source's
// is still the one that was copied.
import { EXIT, FerryError, holdsSecrets, MASK, printable } from "../common/index.js";
import { type CopiedSchema, sha256, TRIGGER_LINE } from "../plan/index.js";
import type { Declared, Source } from "../records/index.js";
import { askSource } from "./ask-source.js";
import type { RunContext } from "./run-context.js";

export interface SchemaChange {
  /** As `<connection>.<table>`. */
  readonly entity: string;
  readonly lost: readonly string[];
  readonly gained: readonly string[];
}

export interface SchemaComparison {
  readonly now: CopiedSchema;
  readonly changes: readonly SchemaChange[];
  /** What could not be compared. */
  readonly notice?: string;
}

export const SCHEMA_CHANGES_HELP =
  "ferryc does not carry these over. Make each change that the sink needs in a script under sql/after/, or by editing " +
  "the script there, the `unique:`, the `references:` or the `on_delete:` that has the old form. That loads no row again. " +
  "Then run `ferryc discover --accept-schema`";

/** A URL, a setting, a long word, or one that mixes letters and digits. */
const LIKE_A_SECRET = /:\/\/|\w=|\S{24}|(?=\S*\d)(?=\S*\p{L})\S{8}/u;
const OF_ENCRYPTION = /crypt|hmac|pepper|^key$|_key$/;

/** What these tables declare today. Nothing from a source that cannot tell. */
export async function readDeclarations(source: Source, names: readonly string[]): Promise<Declared | undefined> {
  const found = await source.declarations?.(names);
  const tables = found?.tables.map(({ table, lines }) => ({
    table,
    lines: [...new Set(lines.map((line) => asLine(withoutSecrets(line))))].sort(),
  }));
  return tables && { ...found, tables };
}

/** Asks one source. A table that is gone is left to whoever reads it. */
export async function compareSchema(source: Source, { connection, tables }: CopiedSchema): Promise<SchemaComparison> {
  const copied = new Map(tables.map(({ table, lines }) => [table, lines]));
  const { tables: found = [], hidesTriggers } = (await readDeclarations(source, [...copied.keys()])) ?? {};
  const now = found.map(({ table, lines }) => {
    const unseen = copied.get(table)!.filter((line) => hidesTriggers && line.startsWith(TRIGGER_LINE));
    return { table, lines: [...lines, ...unseen] };
  });
  const changes = now.flatMap(({ table, lines }) => {
    const before = copied.get(table)!;
    const lost = before.filter((line) => !lines.includes(line));
    const gained = lines.filter((line) => !before.includes(line));
    return lost.length + gained.length > 0 ? { entity: printable(`${connection}.${table}`), lost, gained } : [];
  });
  const notice = `the user of \`${connection}\` lacks TRIGGER on the whole database, so a change to a trigger cannot be seen`;
  return { now: { connection, tables: now }, changes, notice: hidesTriggers ? notice : undefined };
}

/** Gives what could not be compared. */
export async function refuseSchemaChanges(context: RunContext): Promise<string[]> {
  const compared = await Promise.all(
    (context.loaded.plan.copiedSchemas ?? []).map((copied) =>
      askSource(context, copied.connection, (source) => compareSchema(source, copied)),
    ),
  );
  const lines = compared
    .flatMap(({ changes }) => changes)
    .flatMap(({ entity, lost, gained }) => [
      entity,
      ...lost.map((line) => `  - ${line}`),
      ...gained.map((line) => `  + ${line}`),
    ]);
  if (lines.length === 0) return compared.flatMap(({ notice }) => notice ?? []);
  const message = ["the source's keys, defaults or triggers are no longer those that were copied:", ...lines];
  throw new FerryError({ code: "F0418", exit: EXIT.refused, message: message.join("\n  "), help: SCHEMA_CHANGES_HELP });
}

/** Lines are committed and printed. So one whose strings may be secrets ends before the first, in a digest of it all. */
function withoutSecrets(line: string): string {
  const text = line.replace(/'[^']*'::regclass/g, "");
  const strings = text.split("'").filter((_, place) => place % 2 === 1);
  const words = text.split(/\W+/);
  const isSuspect =
    holdsSecrets(words) ||
    words.some((word) => OF_ENCRYPTION.test(word)) ||
    strings.some((each) => LIKE_A_SECRET.test(each));
  if (!isSuspect || strings.every((each) => each === "")) return line;
  return `${line.slice(0, line.indexOf("'"))}${MASK}, digest ${sha256(line).slice(-8)}`;
}

/** The text as one line of the lock. YAML takes a few characters less than a terminal does. */
function asLine(text: string): string {
  return printable(text).replace(
    /[\p{Zl}\p{Zp}\ufeff\ufffe\uffff]/gu,
    (unit) => `\\u${unit.charCodeAt(0).toString(16)}`,
  );
}
