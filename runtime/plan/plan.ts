import type { CopiedSchema } from "./copied-schema.js";
import type { DeadLetterContent, OnError, PlanFlow } from "./flow.js";
import type { PlanFollow } from "./follow.js";
import type { PlanModels } from "./models.js";
import type { NewTablesRule } from "./new-tables.js";
import type { PlanSchemaData } from "./schema-data.js";
import type { PlanScript } from "./scripts.js";

/** `plan.json`. It holds no secret, date or version of ferryc, so the same config gives the same bytes. */
export interface Plan {
  readonly plan_version: 2;
  readonly name: string;
  /** `sha256:<hex>` of the config's meaning. */
  readonly config_hash: string;
  /** `sha256:<hex>` of the rest of this file, as `JSON.stringify` writes it. */
  readonly plan_hash: string;
  /** By name. */
  readonly connections: readonly PlanConnection[];
  readonly runtime: PlanRuntime;
  /** Each after those that it waits for, and otherwise by name. */
  readonly flows: readonly PlanFlow[];
  readonly follow?: PlanFollow;
  readonly models?: PlanModels;
  /** In the order in which they run. They are no part of `config_hash`, since one that has not run may be edited. */
  readonly scripts?: readonly PlanScript[];
  /** No part of `config_hash` either, since it changes no target's rows. */
  readonly schemaData?: PlanSchemaData;
  /** No part of `config_hash`. */
  readonly newTables?: readonly NewTablesRule[];
  /** No part of `config_hash`. Only a cutover looks at it. */
  readonly copiedSchemas?: readonly CopiedSchema[];
  /** `sha256:<hex>` of every other compiled file, by path. */
  readonly files: Readonly<Record<string, string>>;
}

export interface PlanConnection {
  readonly name: string;
  readonly type: string;
  /** With defaults filled in and `${NAME}` not yet substituted. A relative path starts at the plan's directory. */
  readonly options: Readonly<Record<string, unknown>>;
  /** The options that the user wrote although they equal their defaults. */
  readonly stated?: readonly string[];
  /** Where its relative paths start instead, itself from the plan's directory. */
  readonly base?: string;
}

export interface PlanRuntime {
  /** Without a `path`, file state is kept in the work directory. A relative one starts at the plan's directory. */
  readonly state:
    | { readonly backend: "file"; readonly path?: string; readonly base?: string }
    | { readonly backend: string; readonly connection: string };
  readonly onError: OnError;
  readonly maxErrors?: number;
  readonly deadLetters?: DeadLetterContent;
  readonly tuning: Tuning;
}

/** Settings that change how fast a run goes and not what it writes. A resume takes today's. */
export interface Tuning {
  readonly workers: number | "auto";
  readonly memoryBudgetBytes: number;
  readonly partitionRows: number;
  readonly sourceMaxConnections?: number;
  readonly sourceRowsPerSec?: number;
}
