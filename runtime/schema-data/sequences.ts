import type { Client } from "pg";
import { counted, EXIT, FerryError } from "../common/index.js";
import { quoteText } from "../postgres/index.js";
import type { Check } from "../results/index.js";
import type { Ends } from "./ends.js";
import { withOwnNumbers } from "./own-numbers.js";

const AT_A_TIME = 200;
const MOST_NAMED = 5;

interface Listed {
  /** Qualified, and quoted where it must be. */
  readonly name: string;
  readonly increment: string;
  readonly readable: boolean;
}

interface Position {
  readonly name: string;
  readonly last_value: string;
  readonly is_called: boolean;
}

/**
 * Gives each of the sink's sequences the position of the source's of that name. One that is further on stays there
 * without `rewind`, or if it has numbered rows on the sink. `positioned` names all that both sides have.
 */
export async function positionSequences(
  { data, targets, sqlOf, onSink, withSource }: Ends,
  { rewind }: { readonly rewind: boolean },
): Promise<{ readonly checks: Check[]; readonly positioned: ReadonlySet<string> }> {
  const steps = data.sequences;
  const nothing = { checks: [], positioned: new Set<string>() };
  if (!steps) return nothing;
  const list = async (client: Client): Promise<Listed[]> => (await client.query<Listed>(sqlOf(steps.list))).rows;
  const ofSink = await onSink(list);
  const closed = new Set(ofSink.filter(({ readable }) => !readable).map(({ name }) => name));
  const increments = new Map(ofSink.map(({ name, increment }) => [name, BigInt(increment)]));
  const found = await withSource(async (onSource) => {
    const listed = await onSource(list);
    const shared = listed.filter(({ name }) => increments.has(name));
    refuseUnreadable(data.source, shared);
    const absent = listed.filter(({ name }) => !increments.has(name));
    return { absent, positions: await onSource((client) => readPositions(client, shared)) };
  });
  if (!found) return nothing;
  const { absent, positions } = found;
  const kept = await onSink(async (client) => {
    const readable = positions.filter(({ name }) => !rewind || !closed.has(name));
    const own = new Map((await readPositions(client, readable)).map((each) => [each.name, each]));
    const further = positions
      .filter((each) => isFurther(own.get(each.name), each, increments.get(each.name) ?? 1n))
      .map(({ name }) => name);
    const staying = rewind ? await withOwnNumbers(client, further, targets) : new Set(further);
    await client.query(sqlOf(steps.set), [JSON.stringify(positions.filter(({ name }) => !staying.has(name)))]);
    return staying;
  });
  const check = { kind: "schema_data", name: "sequences" } as const;
  const checks: Check[] = [];
  if (positions.length > 0) {
    const message = `${counted(positions.length, "sequence")} at the source's position${rewind && kept.size === 0 ? "" : ", or past it"}`;
    checks.push({ ...check, status: "passed", message });
  }
  if (absent.length > 0)
    checks.push({ ...check, status: "warned", message: `\`${data.sink}\` lacks the source's ${named(absent)}` });
  return { checks, positioned: new Set(positions.map(({ name }) => name)) };
}

async function readPositions(client: Client, sequences: readonly { readonly name: string }[]): Promise<Position[]> {
  const positions: Position[] = [];
  for (let at = 0; at < sequences.length; at += AT_A_TIME) {
    const queries = sequences
      .slice(at, at + AT_A_TIME)
      .map(({ name }) => `SELECT ${quoteText(name)} AS name, last_value::text, is_called FROM ${name}`);
    positions.push(...(await client.query<Position>(queries.join("\nUNION ALL "))).rows);
  }
  return positions;
}

function isFurther(one: Position | undefined, other: Position, increment: bigint): boolean {
  const next = ({ last_value, is_called }: Position): bigint => BigInt(last_value) + (is_called ? increment : 0n);
  return one !== undefined && (next(one) - next(other)) * increment > 0n;
}

function refuseUnreadable(source: string, sequences: readonly Listed[]): void {
  const closed = sequences.filter(({ readable }) => !readable);
  if (closed.length === 0) return;
  throw new FerryError({
    code: "F0408",
    exit: EXIT.unfinished,
    message: `schema_data: the role of \`${source}\` may not read the ${named(closed)}`,
    help: "GRANT SELECT ON ALL SEQUENCES IN SCHEMA … to that role",
  });
}

function named(sequences: readonly Listed[]): string {
  const names = sequences.slice(0, MOST_NAMED).map(({ name }) => name);
  const more = sequences.length > MOST_NAMED ? ` and ${sequences.length - MOST_NAMED} more` : "";
  return `${sequences.length === 1 ? "sequence" : "sequences"} ${names.join(", ")}${more}`;
}
