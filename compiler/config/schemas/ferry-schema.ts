import type { Schema } from "../../syntax/yaml/index.js";
import { closed, flag, name, text } from "./parts.js";

/** `ferry.yaml`. */
export const FERRY_SCHEMA: Schema = closed(
  {
    version: { const: 1, description: "The version of the config grammar. It is 1." },
    name: {
      type: "string",
      pattern: "^[A-Za-z_][A-Za-z0-9_-]*$",
      title: "a name of letters, digits, `_` and `-`",
      description: "Names the migration in the state store and in reports.",
    },
    include: {
      type: "array",
      items: text("A path or a glob (`*`, `**`), relative to this directory. It may point outside it."),
      description: "More files that hold `flows:`, `connections:` or both.",
    },
    refuse_new_tables: {
      type: "array",
      items: closed(
        {
          from: text("A source connection."),
          schemas: {
            anyOf: [{ const: "*" }, { type: "array", items: text("A schema.") }],
            title: 'a list of schemas, or `"*"`',
            description: "For Postgres: the schemas to look in, in place of the connection's own.",
          },
          except: {
            type: "array",
            items: text("A table, collection or file, without the connection's name. `*` stands for any text."),
            description: "The new tables that are left behind on purpose.",
          },
        },
        "from",
      ),
      description: "Sources in which a new table that no flow reads stops a run or a cutover, and fails `verify`.",
    },
    schema_data: {
      ...closed(
        {
          from: text("The Postgres connection that has it."),
          sink: text("The connection that is to have it."),
          schemas: {
            type: "array",
            items: text("A schema, which has this name on both sides."),
            description: "The schemas whose sequences and materialized views are meant.",
          },
          sequences: flag("Each sequence takes the position of the source's."),
          large_objects: flag("The database's large objects are copied, under the same numbers."),
          materialized_views: flag("Materialized views are refreshed, if the source has filled them."),
        },
        "from",
        "sink",
        "schemas",
      ),
      description: "What every run and a cutover bring from a Postgres source besides its tables' rows.",
    },
    models: {
      ...closed({
        connection: text("The connection that holds the models' sources, and on which they are built."),
        prefix: name("Turns the schemas `silver` and `gold` into `<prefix>_silver` and `<prefix>_gold`."),
      }),
      description: "Where the documents under `models/` are built.",
    },
  },
  "version",
  "name",
);
