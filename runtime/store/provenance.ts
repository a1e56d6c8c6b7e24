import type { Client } from "pg";
import { quoteRelation, quoteText } from "../postgres/index.js";
import { DeadLetters } from "./dead-letters.js";
import { BEGIN_WORK } from "./done-records.js";

// A flow's `begin` record says who loaded it and from where. It is on the sink, since file state may be lost, or be
// another project's. It has digests in place of paths and hosts.

export interface Provenance {
  /** As `RunRecord.project`. */
  readonly project?: string;
  /** The mapped columns, by table. */
  readonly tables: Readonly<Record<string, readonly string[]>>;
  /** Of the driver. Absent if another flow writes it, or if nothing tells. */
  readonly source?: SourceTrace;
  /** Only this run's dead letters are known to be from that source. Absent if all of the flow's are. */
  readonly onlyLettersOf?: string;
}

/** Digests of what `Inspection` says of an entity, and the phrase that names it. */
export interface SourceTrace {
  readonly phrase: string;
  readonly identity: string;
  readonly place?: string;
  readonly path?: string;
  /** Of the path as the plan has it, which is the same in every copy of the project. */
  readonly statedPath?: string;
}

/** By flow, from its latest run or replay. ferryc 0.1.0 recorded none. */
export async function readProvenance(client: Client, migration: string): Promise<Map<string, Provenance>> {
  const { rows } = await client.query<{ flow: string; provenance: Provenance | null }>(
    `SELECT flow, result::json -> 'provenance' AS provenance FROM _ferry_done WHERE migration = $1 AND work = '${BEGIN_WORK}'`,
    [migration],
  );
  const byFlow = new Map<string, Provenance>();
  for (const { flow, provenance } of rows) {
    if (!provenance) continue;
    const { onlyLettersOf: run, ...settled } = provenance;
    // A run replaces the letters of the records that it reads, so it may have left none of the older ones.
    const hasOlder = run && (await new DeadLetters(client, { migration, flow, run }).earlier()).keyed;
    byFlow.set(flow, hasOlder ? provenance : settled);
  }
  return byFlow;
}

/** The statement by which a user says that whichever project runs next is this migration. */
export function handOverStatement(schema: string, migration: string): string {
  const done = quoteRelation({ schema, name: "_ferry_done" });
  return `UPDATE ${done} SET result = result::jsonb #- '{provenance,project}' WHERE migration = ${quoteText(migration)} AND work = '${BEGIN_WORK}'`;
}
