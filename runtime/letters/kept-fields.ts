import { type DeadLetterContent, type Plan, type PlanFlow, stagedPaths } from "../plan/index.js";

/** Field names from a record down. Arrays on the way are passed through. */
export type FieldPath = readonly string[];

/** The part of a record that a dead letter holds. It is stored with the letter, in `_ferry_dlq.kept`. */
export interface KeptFields {
  /** Absent for every field. */
  readonly only?: readonly FieldPath[];
  readonly except?: readonly FieldPath[];
  /** Fields that the lock lacked, and that are kept besides `only` because they rejected the record. */
  readonly new?: readonly FieldPath[];
}

/**
 * Fewer ways to trim that give the same copies. A letter keeps every new field of its record, so those of other
 * records can be added to it.
 */
export function mergeTrimmings(trimmings: readonly (KeptFields | null)[]): (KeptFields | null)[] {
  const merged = new Map<string, { base: KeptFields | null; paths: FieldPath[] }>();
  for (const kept of trimmings) {
    const base = kept && { only: kept.only, except: kept.except };
    const group: { base: KeptFields | null; paths: FieldPath[] } = merged.get(JSON.stringify(base)) ?? {
      base,
      paths: [],
    };
    merged.set(JSON.stringify(base), group);
    group.paths.push(...(kept?.new ?? []));
  }
  return [...merged.values()].map(({ base, paths }) => base && { ...base, new: paths });
}

export function letterContent({ runtime }: Plan, flow: PlanFlow): DeadLetterContent {
  return flow.runtime.deadLetters ?? runtime.deadLetters ?? "fields";
}

/** What a flow's dead letters may hold of their records, besides the fields that were rejected as new. */
export function keptFields(flow: PlanFlow, content: DeadLetterContent): KeptFields {
  if (content === "key") return { only: keyPaths(flow) };
  const withheld = withheldPaths(flow);
  if (content === "record") return withheld.length > 0 ? { except: withheld } : {};
  const only = pathsRead(flow).filter((path) => !withheld.some((above) => isWithin(path, above)));
  const except = withheld.filter((path) => only.some((above) => isWithin(path, above)));
  return except.length > 0 ? { only, except } : { only };
}

/** The fields under `except:`. The key is never among them, nor an array that only moved to a table of its own. */
export function withheldPaths(flow: PlanFlow): FieldPath[] {
  const unnested = flow.targets.flatMap(({ unnestReads = [] }) => unnestReads.map(dottedPath));
  return flow.driverFields.withheld.filter(
    (path) => !keyPaths(flow).some((key) => isWithin(path, key)) && !unnested.includes(qualified(flow, path)),
  );
}

/** Whether one of these reads, as a plan's columns list them, takes in a field under `except:`. */
export function readsWithheld(flow: PlanFlow, reads: readonly string[] | undefined): boolean {
  if (flow.driverFields.withheld.length === 0) return false;
  const withheld = withheldPaths(flow);
  if (reads === undefined) return withheld.some((path) => pathsRead(flow).some((read) => overlaps(path, read)));
  return withheld.some((path) =>
    reads.some((read) => overlaps(dottedPath(read).split("."), qualified(flow, path).split("."))),
  );
}

/** Those of the paths that a flow reads which a letter that kept these fields does not hold in full. */
export function pathsLacking(kept: KeptFields, read: readonly FieldPath[]): FieldPath[] {
  const only = kept.only && [...kept.only, ...(kept.new ?? [])];
  return read.filter(
    (path) =>
      !(only?.some((above) => isWithin(path, above)) ?? true) ||
      kept.except?.some((withheld) => overlaps(path, withheld)),
  );
}

/** What a flow reads of its driver. */
export function pathsRead(flow: PlanFlow): FieldPath[] {
  const { driver } = flow;
  const { read } = flow.driverFields;
  if (driver.shape === "rows") {
    // A letter holds no other kind of column in a form that can be taken apart.
    const isJson = (column?: string): boolean =>
      driver.locked?.fields.some(({ name, type }) => name === column && type.kind === "json") ?? false;
    return read.map((path) => (isJson(path[0]) ? path : path.slice(0, 1)));
  }
  const { arrays } = stagedPaths(driver.staging);
  // An array gives rows even where nothing inside its elements is read.
  return [...read, ...arrays.filter((array) => !read.some((path) => overlaps(path, array)))];
}

function keyPaths({ driver }: PlanFlow): FieldPath[] {
  return driver.key.map((name) => [name]);
}

function qualified({ driver }: PlanFlow, path: FieldPath): string {
  return dottedPath([driver.connection, driver.entity, ...path].join("."));
}

/** A path as a plan prints it, without array steps and quotes. */
export function dottedPath(printed: string): string {
  return printed.replace(/\[(\*|\d+)\]|[`"]/g, "");
}

function isWithin(path: FieldPath, above: FieldPath): boolean {
  return above.every((name, depth) => path[depth] === name);
}

function overlaps(a: FieldPath, b: FieldPath): boolean {
  return isWithin(a, b) || isWithin(b, a);
}
