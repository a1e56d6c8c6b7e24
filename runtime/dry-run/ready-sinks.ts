import { counted } from "../common/index.js";
import { type PlanFlow, scriptsOf } from "../plan/index.js";
import { holdSequences, quoteRelation, withClient } from "../postgres/index.js";
import { pendingScripts } from "../scripts/index.js";
import { inSink } from "../sink/index.js";
import { STORE_TABLES } from "../store/index.js";
import { type RunContext, sinkOf } from "../work/index.js";
import { refuseTooManyLocks } from "./lock-room.js";
import { reachedSequences } from "./reached-sequences.js";
import type { Rehearsal } from "./rehearsal.js";
import { targetNames } from "./target-names.js";

const MOST_NAMED = 30;

// Dropping or adding a foreign key locks the table at its other end.
const LOCKED_TABLES = `
  WITH written AS (SELECT to_regclass(name)::oid FROM unnest($1::text[]) AS name)
  SELECT oid::regclass::text AS name FROM pg_class
  WHERE oid IN (TABLE written UNION SELECT confrelid FROM pg_constraint WHERE conrelid IN (TABLE written)) ORDER BY 1`;

/** What a dry run is about to do. */
interface Intent {
  readonly sinks: readonly string[];
  readonly flows: readonly PlanFlow[];
  /** The connection that it builds models on. */
  readonly warehouse?: string;
  readonly isSample: boolean;
}

/** Opens each sink's transaction, holds the sequences that the run might move, and tells the user what will be locked. */
export async function readySinks(
  context: RunContext,
  rehearsal: Rehearsal,
  { sinks, flows, warehouse, isSample }: Intent,
): Promise<void> {
  const { loaded } = context;
  const { plan } = loaded;
  for (const name of sinks) await rehearsal.database(name);
  for (const names of rehearsal.byTransaction(sinks)) {
    const [first = ""] = names;
    const databases = await Promise.all(names.map((name) => rehearsal.database(name)));
    const models = names.includes(warehouse ?? "") ? (plan.models?.tables ?? []).map(quoteRelation) : [];
    const targets = [...databases.flatMap((database) => targetNames(flows, database)), ...models];
    const own = databases.flatMap(({ schema }) => STORE_TABLES.map((name) => quoteRelation({ schema, name })));
    const pending = await Promise.all(
      databases.map((database) => pendingScripts({ database, plan }, scriptsOf(loaded))),
    );
    const writes = {
      sink: first,
      tables: [...targets, ...own],
      withoutTriggers: databases
        .filter(({ triggers }) => triggers === "disable")
        .flatMap((each) => targetNames(flows, each)),
      hasScripts: pending.flat().length > 0,
      hasSchemaData: names.includes(plan.schemaData?.sink ?? ""),
    };
    const sink = await sinkOf(context, first, { id: "dry-run", startedAt: new Date().toISOString() });
    await withClient(sink.database, async (client) => {
      const { tables, sequences } = await inSink(client, sink, async () => {
        await refuseTooManyLocks(client, loaded, databases, { flows, models: models.length, isSample });
        const locked = await client.query<{ name: string }>(LOCKED_TABLES, [targets]);
        return { tables: locked.rows, sequences: await reachedSequences(client, writes) };
      });
      const ofUsers = sequences.filter(({ name }) => !name.includes("._ferry_"));
      const held = [...listed("table", tables), ...listed("sequence", ofUsers)];
      if (held.length > 0)
        context.notify?.(
          `until it ends, the dry run locks ${held.join(" and ")} on \`${first}\`; whoever else uses them may have to wait`,
        );
      await inSink(client, sink, () => holdSequences(client, sequences));
    });
  }
}

function listed(noun: string, objects: readonly { readonly name: string }[]): string[] {
  const names = objects.slice(0, MOST_NAMED).map(({ name }) => name);
  const rest = objects.length > names.length ? `, and ${objects.length - names.length} more` : "";
  return objects.length === 0 ? [] : [`${counted(objects.length, noun)} (${names.join(", ")}${rest})`];
}
