import type { Schema } from "../../syntax/yaml/index.js";
import { closed, flag, name, text } from "./parts.js";
import { FLOW_SETTINGS } from "./runtime-schema.js";

function expression(description: string): Schema {
  return { type: "string", title: "an expression (a string)", description };
}

function predicates(description: string): Schema {
  const predicate = expression("A condition. Null counts as false.");
  return { anyOf: [predicate, { type: "object", additionalProperties: predicate }], description };
}

function names(description: string): Schema {
  return { type: "array", items: { type: "string", minLength: 1 }, minItems: 1, uniqueItems: true, description };
}

const ENTITY: Schema = {
  type: "string",
  pattern: "^[^.]+\\.[\\s\\S]",
  title: "`<connection>.<entity>`",
  description: "A table, collection or export, as `<connection>.<entity>`.",
};

const ALIAS = text("What expressions call it. By default, the last part of the entity's name.");
const ONLY = flag("Leaves out the rows of Postgres tables that inherit from it.");

const JOIN_KEYS: Schema = {
  type: "object",
  minProperties: 1,
  additionalProperties: text("What this column equals: an `<alias>.<column>`, or any expression."),
  description: "From this entity's columns to what each must equal.",
};

const JOIN: Schema = closed(
  {
    cardinality: {
      enum: ["one", "many"],
      description: "`one`: a second match rejects the record. `many`: read through `nest:`, `unnest:` or an aggregate.",
    },
    keys: JOIN_KEYS,
    strategy: {
      enum: ["auto", "co_partition", "stage"],
      default: "auto",
      description: "`co_partition` reads by the driver's key ranges; `stage` copies the entity to the sink once.",
    },
  },
  "cardinality",
  "keys",
);

const FROM_ENTRY: Schema = closed(
  {
    entity: ENTITY,
    as: ALIAS,
    only: ONLY,
    join: { ...JOIN, description: "How it is left-joined. Every entry but the first has one." },
  },
  "entity",
);

const COLUMNS: Schema = {
  type: "object",
  title: "a map of columns",
  minProperties: 1,
  additionalProperties: { $ref: "#/$defs/column" },
};

const TYPED_COLUMN: Schema = {
  ...closed(
    {
      expr: expression("The column's value."),
      type: text(
        "The type to convert it to, such as `int64`, `decimal(12,2)`, `timestamp(UTC)` or Postgres's `integer`.",
      ),
      nullable: flag("`false` makes the column `NOT NULL`, and rejects a record that gives it null."),
      allow_lossy: flag("Allows a conversion to `type` that can change or reject a value."),
      exact: flag("Allows a conversion to `type` that can change a value, and rejects the record if it would."),
      references: text(
        "A target on the same sink, to whose key this column is a foreign key. It may be `schema.table`.",
      ),
      on_missing: {
        enum: ["fail", "set_null", "drop_row", "reject"],
        default: "fail",
        description:
          "When no row has that key: fail the run's checks, write null, leave the row out, or reject the record.",
      },
      on_delete: {
        enum: ["cascade", "set_null", "restrict"],
        description:
          "The foreign key's `ON DELETE`, for a column with `references:` or one that holds its parent's key.",
      },
      if_null: { enum: ["default"], description: "Where the value is null, the column takes the table's `DEFAULT`." },
      identity: flag("Makes an identity column, whose sequence continues past the loaded ids."),
      default: {
        type: ["string", "number", "boolean"],
        description: "The column's `DEFAULT` for later inserts: a literal, or `now()`.",
      },
    },
    "expr",
  ),
  dependentRequired: { allow_lossy: ["type"], exact: ["type"], on_missing: ["references"] },
};

const NEST_COLUMN: Schema = closed(
  {
    nest: text("The alias of a `many` join, whose rows become an array."),
    order_by: {
      type: "array",
      items: expression("An expression over the joined row, and perhaps `desc`."),
      description: "The array's order. The joined entity's key breaks ties.",
    },
    where: predicates("Keeps only these joined rows."),
    columns: { ...COLUMNS, description: "The fields of each element." },
  },
  "nest",
  "columns",
);

const TARGET: Schema = closed(
  {
    schema: text("The table's schema, if it is not the connection's."),
    shared: flag("Several flows write this table. Each says so, and their columns and key agree."),
    join: {
      type: "array",
      title: "a list of entries to join",
      items: closed({ entity: ENTITY, as: ALIAS, only: ONLY, keys: JOIN_KEYS }, "entity", "keys"),
      description: "Entities in which each of this table's rows is looked up. A second match rejects the record.",
    },
    parent: text("Another target of this flow. It is written first, and its filters apply here too."),
    unnest: expression("A list, or the alias of a `many` join: one row is written for each element."),
    key: names("The columns of the primary key. `mode: upsert` needs one."),
    where: predicates("Keeps only these rows, with their children. One condition, or a map of named ones."),
    columns: {
      anyOf: [{ const: "*", title: '`"*"`' }, COLUMNS],
      description: 'The columns in order, or `"*"` for every field. A `"*": "*"` entry mixes the two.',
    },
    except: { ...names('Fields that `"*"` leaves out.'), items: { type: "string" }, minItems: 0 },
    indexes: { type: "array", items: names("An index's columns."), description: "Indexes to build after the load." },
    unique: { type: "array", items: names("An index's columns."), description: "Unique indexes, built likewise." },
    distinct: {
      anyOf: [{ type: "boolean" }, closed({ order_by: names("Columns, each perhaps with `desc`.") }, "order_by")],
      description: "Keeps one row for each key: `true` if they must be equal, or the first by `order_by`.",
    },
    ingestion_metadata: flag("Adds `_load_id`, `_ingested_at` and `_source_row_id`, which models read."),
  },
  "columns",
);

const FLOW: Schema = closed(
  {
    name: name("Unique across all files."),
    from: {
      anyOf: [ENTITY, { type: "array", title: "a list of entries to join", minItems: 1, items: FROM_ENTRY }],
      description: "The entity to read, or a list: the driver, and then the entities joined to it.",
    },
    sink: text("The connection that this flow writes to."),
    mode: {
      enum: ["insert", "upsert"],
      default: "insert",
      description: "`insert` never overwrites. `upsert` replaces rows by key, and their children with them.",
    },
    new_fields: {
      enum: ["ignore", "reject"],
      default: "ignore",
      description: "`reject` rejects a record with a field that the lock lacks, at any depth outside `json`.",
    },
    let: {
      type: "object",
      additionalProperties: expression("An expression over the record."),
      description: "Named expressions, which every target reads as `$name`.",
    },
    where: predicates("Keeps only these driver records. One condition, or a map of named ones."),
    depends_on: { type: "array", items: text("A flow's name."), description: "Flows that must finish first." },
    runtime: { ...closed(FLOW_SETTINGS), description: "Settings of `runtime.yaml` to override for this flow." },
    to: {
      type: "object",
      minProperties: 1,
      additionalProperties: TARGET,
      description: "The tables to write, by name.",
    },
    expect: {
      type: "object",
      additionalProperties: expression("A comparison of aggregates, such as `count(orders) == source.count()`."),
      description: "Named assertions, checked after the load.",
    },
  },
  "name",
  "from",
  "sink",
  "to",
);

/** A file under `flows/`. */
export const FLOWS_SCHEMA: Schema = {
  ...closed(
    { flows: { type: "array", items: FLOW, description: "Each reads one driver and writes one sink." } },
    "flows",
  ),
  $defs: {
    column: {
      title: "an expression (a string), `{expr, type, ...}` or `{nest, columns, ...}`",
      anyOf: [expression("The column's value."), TYPED_COLUMN, NEST_COLUMN],
    },
  },
};
