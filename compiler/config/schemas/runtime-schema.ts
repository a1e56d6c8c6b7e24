import type { Schema } from "../../syntax/yaml/index.js";
import { closed, text, wholeNumber } from "./parts.js";

/** The settings whose effect is limited to one flow's work, so that a flow may override them. */
export const FLOW_SETTINGS = {
  partition_rows: {
    ...wholeNumber(1, "About how many driver records one transaction covers. Not in the config hash."),
    default: 100_000,
  },
  on_error: {
    enum: ["fail", "dead_letter"],
    default: "fail",
    description: "`fail` stops at the first rejected record; `dead_letter` keeps it in `_ferry_dlq` and goes on.",
    "x-ferry-help": "a record is never dropped without a trace: `dead_letter` keeps it and goes on",
  },
  max_errors: wholeNumber(0, "How many records may be rejected before the run stops. Unbounded by default."),
  dead_letters: {
    enum: ["fields", "record", "key"],
    default: "fields",
    description:
      "What a dead letter keeps: the `fields` that the flow reads, the whole `record`, or only its `key`. Not in the config hash.",
  },
} as const satisfies Record<string, Schema>;

/** The settings that size or share something in the whole process. */
export const PROCESS_SETTINGS = {
  state: {
    ...closed({
      backend: { ...text("`file`, or the type of `connection`."), default: "file" },
      path: text("For `file`: a directory, relative to `ferry/`. By default it is in the work directory."),
      connection: text("For any other backend: the connection that keeps the state."),
    }),
    description: "Where runs and their progress are recorded.",
  },
  follow: {
    ...closed({
      reload: {
        type: "array",
        items: text("An entity, as `<connection>.<entity>`."),
        description: "The entities that cannot be followed. They are loaded at the start, and again at cutover.",
      },
    }),
    type: ["boolean", "object"],
    title: "`true`, or a map with `reload:`",
    default: false,
    description: "Compiles what `ferryc follow` needs to keep the targets up with sources that are still written to.",
  },
  workers: {
    anyOf: [{ const: "auto" }, { type: "integer", minimum: 1, maximum: 1024 }],
    default: "auto",
    description: "How many partitions load at once; `auto` is one for each core. Not in the config hash.",
  },
  memory_budget: {
    anyOf: [
      { type: "string", pattern: "^\\d+(\\.\\d+)? ?([KMGT]i?)?B$", title: "a size such as `512MiB` or `2GiB`" },
      { type: "integer", minimum: 1 },
    ],
    title: "a size such as `512MiB` or `2GiB`",
    default: "1GiB",
    description: "The memory that all workers' chunks share. Not in the config hash.",
  },
  source_max_connections: wholeNumber(1, "How many connections may read sources at once. Not in the config hash."),
  source_rows_per_sec: wholeNumber(1, "How many records may be read in a second. Not in the config hash."),
} as const satisfies Record<string, Schema>;

/** `runtime.yaml`. */
export const RUNTIME_SCHEMA: Schema = closed({
  runtime: {
    ...closed({ ...PROCESS_SETTINGS, ...FLOW_SETTINGS }),
    type: ["object", "null"],
    title: "a map of settings",
    description: "Settings for the whole run. Every one has a default.",
  },
});
