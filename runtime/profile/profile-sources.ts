import { FerryError } from "../common/index.js";
import type { LeftBehind, Profile } from "../plan/index.js";
import type { Source } from "../records/index.js";
import type { Connections } from "../sources/index.js";
import { conclude } from "./conclude.js";
import { type ScanOptions, scanDocuments } from "./scan-documents.js";
import { scanRows } from "./scan-rows.js";
import type { ScannedEntity } from "./scanned-entity.js";
import { SpillError, SpillFile } from "./spill-file.js";
import { fieldName } from "./tally.js";
import { ValueLog } from "./value-log.js";

export interface ProfileOptions {
  /** Reads only the first so many records of each entity. */
  readonly sample?: number;
  /** Called before each entity is read. */
  readonly onEntity?: (name: string) => void;
  readonly signal?: AbortSignal;
}

export interface ProfiledSource {
  readonly connection: string;
  /** What comes before its entities' names. */
  readonly prefix?: string;
  /** Read besides those that it lists, as a view or a table of another schema must be. */
  readonly entities?: readonly string[];
  /** For Postgres: lists the tables of every schema, and not only those of the connection's own. */
  readonly everySchema?: boolean;
  /** Leaves out the tables of a source that has both. */
  readonly documentsOnly?: boolean;
}

/** What the scan of a source adds to. */
export interface Scan extends ScanOptions, ProfileOptions {
  readonly scanned: ScannedEntity[];
  readonly skipped: LeftBehind[];
  readonly failures: FerryError[];
}

/** Reads each entity of these sources once. One that cannot be read is listed as skipped, unless none can be. */
export async function profileSources(
  connections: Connections,
  sources: readonly ProfiledSource[],
  options: ProfileOptions = {},
): Promise<Profile> {
  const spill = await SpillFile.open();
  const scan: Scan = { ...options, log: new ValueLog(spill), scanned: [], skipped: [], failures: [] };
  try {
    for (const source of sources) {
      if (connections.connector(source.connection).hasPostgresCatalog) {
        const { scanTables } = await import("./scan-tables.js");
        await scanTables(source, connections.options(source.connection), scan);
      } else await scanEntities(source, await connections.source(source.connection), scan);
    }
    if (scan.scanned.length === 0 && scan.failures[0]) throw scan.failures[0];
    const scanned = scan.scanned.toSorted((a, b) => byName(a.name, b.name));
    return { ...(await conclude(scanned, scan.log, options.signal)), skipped: scan.skipped };
  } finally {
    await spill.close();
  }
}

function byName(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

async function scanEntities(
  { prefix = "", entities = [], documentsOnly }: ProfiledSource,
  source: Source,
  scan: Scan,
): Promise<void> {
  const listed = ((await source.entities?.()) ?? []).filter(({ isTable }) => !(documentsOnly && isTable));
  const tables = new Set(listed.filter(({ isTable }) => isTable).map(({ name }) => name));
  // Files have no indexes or foreign keys for a survey to add.
  const survey = source.documents ? undefined : await source.survey?.({ sample: scan.sample, withoutRemarks: true });
  // One more than the sample shows whether any were left.
  const limit = scan.sample && scan.sample + 1;
  const views = new Map(listed.filter(({ isView }) => isView).map(({ name, kind = "view" }) => [name, kind]));
  for (const ownName of [...new Set([...listed.map(({ name }) => name), ...entities])].sort(byName)) {
    const name = prefix + ownName;
    const isView = views.has(ownName);
    if (isView && !entities.includes(ownName)) scan.skipped.push({ kind: views.get(ownName)!, name });
    else if (!source.documents && !source.rows)
      scan.skipped.push({ kind: "entity", name, reason: "its connector cannot be profiled" });
    else {
      scan.onEntity?.(name);
      try {
        if (source.rows && (!source.documents || tables.has(ownName))) {
          const text = await source.surveyText?.(ownName, { sample: scan.sample });
          const surveyed = text?.table ?? survey?.tables.find(({ entity }) => entity === ownName);
          const table = surveyed ?? { schema: await source.discover(ownName, { sample: scan.sample }) };
          const rows = source.rows(ownName, table.schema.fields, { limit });
          const remarks = text?.remarks.map(({ kind, name: of, reason = "" }) => ({
            ...(kind === "column" && { field: fieldName([of.slice(text.table.name.length + 1)]) }),
            message: reason,
          }));
          const scanned = await scanRows(rows, { ...table, isText: text !== undefined }, prefix, scan);
          scan.scanned.push({ name, ownName, remarks, ...scanned });
          continue;
        }
        const definition = isView ? undefined : await source.definition?.(ownName);
        const batches = source.documents!(ownName, { limit });
        scan.scanned.push({ name, ownName, ...(await scanDocuments(batches, definition, scan)) });
        if (definition?.unread)
          scan.skipped.push({ kind: "indexes and validator of", name, reason: definition.unread });
      } catch (error) {
        // One odd entity does not stand in the way of the others.
        if (!(error instanceof FerryError) || error instanceof SpillError || source.isTransient(error)) throw error;
        scan.failures.push(error);
        scan.skipped.push({ kind: "entity", name, reason: error.message });
      }
    }
  }
}
