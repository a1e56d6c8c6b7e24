import type {
  DocumentArray,
  DocumentColumn,
  DocumentTable,
  Field as LockedField,
  PathStep,
} from "../../../runtime/plan/index.js";
import { type Field, fieldsRead, remembered, type Table, type Typed } from "../../core/typed/index.js";
import { INT64, isScalar, JSON_TYPE, postgresType, UTF8 } from "../../core/types/index.js";
import {
  arrayColumn,
  CARRIED_KEY,
  fieldsOf,
  type Flow,
  type Input,
  inputsOf,
  lockedAt,
  mayBeWider,
  opened,
  ORIGIN_COLUMN,
  pathText,
  type StagedColumn,
  stagedName,
  stagedType,
  type Staging,
  withoutLength,
} from "../ir/index.js";
import { expressionsOf } from "./expressions.js";
import { lockedFields } from "./locked-fields.js";
import { keyColumnOf, takesOnlyKey } from "./record-key.js";

type Source = NonNullable<Field["source"]>;

/** An array that the executor takes apart into a table of its own. */
type StagedArray = Omit<DocumentArray, "staging"> & { readonly staging: Staging };

const UNFIT: StagedColumn = { name: "_unfit", postgresType: postgresType(JSON_TYPE) };

export const layoutOf: (flow: Flow) => Layout = remembered((flow) => new Layout(flow));

/** What each of a flow's staging tables holds: a column for everything that its expressions read. */
export class Layout {
  readonly #flow: Flow;
  /** For each table, its columns by name. */
  readonly #read = new Map<Table, Map<string, Source>>();

  constructor(flow: Flow, values: readonly Typed[] = expressionsOf(flow).map(({ value }) => value)) {
    this.#flow = flow;
    for (const { column, source } of fieldsRead(values)) {
      if (!source) continue;
      const columns = this.#read.get(source.table) ?? new Map<string, Source>();
      // A plain row's column is staged once, and keeps its NULs if any reader would see them.
      if (!source.withoutNul || !columns.has(column)) columns.set(column, source);
      this.#read.set(source.table, columns);
    }
  }

  /** What follows `_record` and the indexes. */
  readonly columns: (staging: Staging) => readonly StagedColumn[] = remembered((staging) => {
    switch (staging.shape) {
      case "documents":
        return [
          UNFIT,
          ...this.#carriedKey(staging),
          ...this.#documentColumns(staging).map((column) => ({
            name: column.name,
            postgresType: postgresType(column.type),
            source: describe(staging, column),
          })),
        ];
      case "rows":
        return [
          ...(staging.isPlain ? [UNFIT] : []),
          ...this.fields(staging).map((field) => ({
            name: stagedName(field.name),
            postgresType: mayBeWider(staging, field) ? withoutLength(stagedType(field)) : stagedType(field),
            source: `${staging.label}.${pathText([field.name])}`,
          })),
        ];
      case "elements":
        return [{ name: "_item", postgresType: postgresType(isScalar(staging.type) ? staging.type : JSON_TYPE) }];
    }
  });

  /** The columns of a Postgres relation that are staged. */
  fields(staging: Staging): readonly LockedField[] {
    const key = this.#keyOf(staging) ?? [];
    const read = this.#read.get(staging);
    // A dead letter finds its record by key; without one, the staged columns are all there is of it.
    return fieldsOf(staging.type).filter(
      ({ name }) => key.length === 0 || key.includes(name) || read?.has(stagedName(name)),
    );
  }

  /** The columns of plain rows that are read only through `without_nul`. A key must stay what the source has. */
  withoutNul(staging: Staging): readonly string[] {
    const [read, key] = [this.#read.get(staging), this.#keyOf(staging)];
    const names = fieldsOf(staging.type).map(({ name }) => name);
    return names.filter((name) => read?.get(stagedName(name))?.withoutNul && !key?.includes(name));
  }

  /** Whether `"*"` or `new_fields: reject` forbids a column of a Postgres relation that the lock lacks. */
  everyColumn(staging: Staging): boolean {
    return this.#flow.config.newFields === "reject" || this.#knownFields(staging) !== undefined;
  }

  /** The tables of the arrays that the executor takes out of these documents. */
  arrays(staging: Staging): readonly Staging[] {
    return this.#arrays(staging).map((array) => array.staging);
  }

  /** How the executor stages these documents. `tableOf` names their table, and those of their arrays. */
  documentTable(staging: Staging, tableOf: (staging: Staging) => string): DocumentTable {
    // Of an entity in which no document was seen, the key is all that is known.
    const key = this.#flow.config.newFields === "reject" ? this.#keyOf(staging)?.map((name) => [name]) : undefined;
    return {
      table: tableOf(staging),
      keyColumn: staging === this.#flow.driver.staging ? keyColumnOf(this.#flow) : undefined,
      carriesKey: this.#carriedKey(staging).length > 0 || undefined,
      columns: this.#documentColumns(staging),
      arrays: this.#arrays(staging).map((array) => ({ ...array, staging: this.documentTable(array.staging, tableOf) })),
      knownFields: this.#knownFields(staging),
      lockedFields: key && lockedFields(staging.type, [...key, ...this.namedPaths(staging)]),
    };
  }

  #carriedKey(staging: Staging): readonly StagedColumn[] {
    const flow = this.#flow;
    if (!flow.targets.some((target) => target.rows.staging === staging && takesOnlyKey(flow, target))) return [];
    const key = this.columns(flow.driver.staging).filter(({ name }) => name === keyColumnOf(flow));
    return key.map((column) => ({ ...column, name: CARRIED_KEY }));
  }

  #documentColumns(staging: Staging): readonly DocumentColumn[] {
    const columns = byName(this.#read.get(staging) ?? []).map(([name, source]): DocumentColumn => {
      const { path, read, withoutNul, only } = source;
      const { type, typedSteps } = lockedAt(staging.type, path);
      if (only === "integers") return { name, path, read, type: INT64, typedSteps, only };
      if (read === "value") return { name, path, read, type: opened(type), typedSteps, withoutNul, only };
      return { name, path, read, typedSteps, type: UTF8 };
    });
    const origin = { name: ORIGIN_COLUMN, path: [], read: "origin", typedSteps: 0, type: { kind: "binary" } } as const;
    return this.#inputOf(staging)?.followed ? [...columns, origin] : columns;
  }

  #arrays(holder: Staging): readonly StagedArray[] {
    const arrays = new Map<string, StagedArray>();
    for (const { origin, listAt, staging } of this.#flow.targets.map(({ rows }) => rows)) {
      if (origin.kind !== "staged" || listAt?.staging !== holder) continue;
      const { path } = listAt;
      const name = arrayColumn(path);
      arrays.set(name, { name, path, typedSteps: lockedAt(holder.type, path).typedSteps, staging });
    }
    return byName(arrays).map(([, array]) => array);
  }

  #keyOf(staging: Staging): readonly string[] | undefined {
    return this.#inputOf(staging)?.schema.key;
  }

  /** Undefined unless these are the rows of an entity. */
  #inputOf(staging: Staging): Input | undefined {
    return inputsOf(this.#flow).find((input) => input.staging === staging);
  }

  /** Under `"*"`, the fields that a row may have. Two targets may each allow others, and it must suit both. */
  #knownFields(staging: Staging): readonly string[] | undefined {
    const [first, ...others] = this.#flow.targets.flatMap(({ rows, star }) =>
      star && rows.staging === staging ? [star.known] : [],
    );
    return first?.filter((name) => others.every((known) => known.includes(name)));
  }

  /** What is read from here down, or left out by name, without array steps. */
  namedPaths(staging: Staging, reads: readonly Source["read"][] = ["value", "kind"]): readonly (readonly string[])[] {
    const names = (path: readonly PathStep[]): string[] => path.filter((step) => typeof step === "string");
    const sources = [...(this.#read.get(staging)?.values() ?? [])];
    return [
      ...sources.filter(({ read }) => reads.includes(read)).map(({ path }) => names(path)),
      ...(this.#knownFields(staging) ?? []).map((name) => [name]),
      ...this.#arrays(staging).flatMap((array) => {
        const below = this.namedPaths(array.staging, reads);
        return (below.length > 0 ? below : [[]]).map((rest) => [...names(array.path), ...rest]);
      }),
    ];
  }
}

function describe({ label }: Staging, { path, read, only }: DocumentColumn): string {
  if (read === "key") return `the key of ${label}`;
  if (read === "origin") return `the _id of ${label}, as BSON`;
  const text = `${label}${typeof path[0] === "string" ? "." : ""}${pathText(path)}`;
  if (only) return `${text}, ${only === "integers" ? "if" : "unless"} it is an integer`;
  return read === "kind" ? `type_of(${text})` : text;
}

function byName<T>(entries: Iterable<readonly [string, T]>): readonly (readonly [string, T])[] {
  return [...entries].sort(([a], [b]) => (a < b ? -1 : 1));
}
