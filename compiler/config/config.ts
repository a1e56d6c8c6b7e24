import type {
  ConnectorDescription,
  EntitySchema,
  NewTablesRule,
  PlanConnection,
  PlanRuntime,
} from "../../runtime/plan/index.js";
import type { Located, Place } from "../syntax/diagnostics/index.js";
import type { YamlString } from "../syntax/yaml/index.js";
import type { FlowConfig } from "./flow-config.js";

/** A `ferry/` directory as read, with its models still as text. Paths in it are as written, relative to that directory. */
export interface Config {
  readonly name: string;
  /** By name. A literal secret has been replaced by its `${FERRY_…}` variable. */
  readonly connections: readonly ConnectionConfig[];
  readonly runtime: PlanRuntime;
  /** By name. */
  readonly flows: readonly FlowConfig[];
  /** Present if the sources are to be followed. */
  readonly follow?: FollowConfig;
  readonly schemaData?: SchemaDataConfig;
  readonly newTables: readonly NewTablesConfig[];
  readonly models: ModelsConfig;
  /** The flows' strings whose quotes may have been meant for the expression. They only improve diagnostics. */
  readonly suspectQuotes: readonly YamlString[];
}

export interface FollowConfig {
  /** The entities that are loaded again at cutover instead, as `<connection>.<entity>` and in order. */
  readonly reload: readonly string[];
}

/** What is brought from a Postgres source besides its tables' rows. */
export interface SchemaDataConfig {
  readonly source: string;
  readonly sink: string;
  /** Those whose sequences and materialized views are meant, in order. */
  readonly schemas: readonly string[];
  readonly sequences: boolean;
  readonly largeObjects: boolean;
  readonly materializedViews: boolean;
}

/** An entry of `refuse_new_tables`. */
export type NewTablesConfig = Omit<NewTablesRule, "known">;

export interface ModelsConfig {
  readonly connection?: Located<string>;
  readonly prefix?: string;
  /** The text of each document under `models/`, in order of path. */
  readonly files: ReadonlyMap<string, string>;
}

export interface ConnectionConfig extends PlanConnection, Place {
  readonly connector: ConnectorDescription;
}

/** `sources.lock.yaml`, by `<connection>.<entity>` as the flows write it. */
export type SourceLock = ReadonlyMap<string, EntitySchema>;
