export type Role = "source" | "sink" | "state";

/** What the compiler needs to know of a connection type. */
export interface ConnectorDescription {
  readonly type: string;
  readonly description: string;
  readonly roles: readonly Role[];
  /**
   * A JSON Schema of an object, without `name`, `type` and `description`. A property may have a `default`,
   * `"x-ferry-secret": true`, or `"x-ferry-path": true` for a path that users write relative to `ferry/`.
   */
  readonly options: {
    readonly type: "object";
    readonly properties: Readonly<Record<string, Readonly<Record<string, unknown>>>>;
    readonly required?: readonly string[];
  };
  /** Whether its records are BSON documents, or Postgres rows that `extract.sql` selects. Sources only. */
  readonly shape?: "documents" | "rows";
  /** Its rows are plain values that it selects itself, so there is no `extract.sql`. They may hold what Postgres cannot. */
  readonly plainRows?: boolean;
  /** Whether it cuts partitions by key, so that a joined entity can be read by the same ranges. */
  readonly cutsByKey?: boolean;
  /** It can test a flow's filters, given as MongoDB queries. Where there is an `extract.sql`, they go there. */
  readonly takesMongoFilters?: boolean;
  /**
   * Its options are those of a Postgres server, whose catalog ferryc may query itself: to dump it for `init`, to profile it, to
   * read `schema_data`, and to show a dry run its own writes.
   */
  readonly hasPostgresCatalog?: boolean;
  /** It runs inside ferryc, on one connection. Opening it creates it, and it is told of its `extensions` as it starts. */
  readonly isEmbedded?: boolean;
}
