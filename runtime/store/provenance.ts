import type { Client } from "pg";
import { quoteText } from "../postgres/index.js";
import { BEGIN_WORK } from "./done-records.js";

// A flow's `begin` record says who loaded it and from where. It is on the sink, since file state may be lost, or be
// another project's.

export interface Provenance {
  readonly project?: ProjectPlace;
  /** The mapped columns, by table. */
  readonly tables: Readonly<Record<string, readonly string[]>>;
  /** Of the driver. Absent if another flow writes it, or if nothing tells. */
  readonly source?: SourceTrace;
  /** Some of the flow's dead letters may be of records from another source than that. */
  readonly hasOlderLetters?: boolean;
}

export interface ProjectPlace {
  readonly machine: string;
  /** Of the compiled plan. */
  readonly directory: string;
}

/** Digests of what `Inspection` says of an entity, and the phrase that names it. */
export interface SourceTrace {
  readonly phrase: string;
  readonly identity: string;
  readonly place?: string;
  readonly instance?: string;
}

/** By flow, from its latest run or replay. ferryc 0.1.0 recorded none. */
export async function readProvenance(client: Client, migration: string): Promise<Map<string, Provenance>> {
  const { rows } = await client.query<{ flow: string; provenance: Provenance | null }>(
    `SELECT flow, result::json -> 'provenance' AS provenance FROM _ferry_done WHERE migration = $1 AND work = '${BEGIN_WORK}'`,
    [migration],
  );
  return new Map(rows.flatMap(({ flow, provenance }) => (provenance ? [[flow, provenance]] : [])));
}

/** The statement by which a user says that whichever project runs next is this migration. */
export function handOverStatement(migration: string): string {
  return `UPDATE _ferry_done SET result = result::jsonb #- '{provenance,project}' WHERE migration = ${quoteText(migration)} AND work = '${BEGIN_WORK}'`;
}
