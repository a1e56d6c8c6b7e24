import type { ModelDocuments } from "../read/index.js";
import type { Gold } from "../resolve/gold/index.js";
import type { ResolvedImport } from "../resolve/imports/index.js";
import type { BronzeTable, Silver } from "../resolve/silver/index.js";
import type { Relation } from "./relation.js";

/** A project's models, checked whole. Every backend starts from here. */
export interface ModelProject {
  /** The `name` in `ferry.yaml`. */
  readonly name: string;
  readonly documents: ModelDocuments;
  readonly connection?: string;
  readonly prefix?: string;
  /** By the name that a mapping or a step gives. Empty without a connection, when sources are taken on trust. */
  readonly bronze: ReadonlyMap<string, BronzeTable>;
  /** By alias. Their entities, marts and metrics are in `silver` and `gold`, and not in `relations`. */
  readonly imports: readonly ResolvedImport[];
  readonly silver: Silver;
  readonly gold: Gold;
  /** Every table that SQL builds, each after those that it reads. No two audits have one name. */
  readonly relations: readonly Relation[];
}
