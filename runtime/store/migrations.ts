import type { Knex } from "knex";
import type { Client } from "pg";
import { closeToOthers } from "../postgres/index.js";

export const MIGRATIONS_TABLE = "_ferry_migrations";

/** Every table of the store, in any version. */
export const STORE_TABLES = [
  "_ferry_tables",
  "_ferry_loaded",
  "_ferry_restore",
  "_ferry_prepared",
  "_ferry_done",
  "_ferry_dlq",
  "_ferry_ids",
  "_ferry_id_tags",
  "_ferry_scripts",
  "_ferry_large_objects",
  "_ferry_runs",
  "_ferry_works",
  MIGRATIONS_TABLE,
  `${MIGRATIONS_TABLE}_lock`,
];

/** Which migration had loaded which table, as far as the tables of ferryc 0.1.0 tell. They have no `_ferry_loaded`. */
export const INFERRED_LOADS = `
  SELECT relation, migration, bool_or(found_empty) AS found_empty FROM (
    SELECT relation, migration, true AS found_empty FROM _ferry_tables
    UNION ALL
    SELECT relation, migration, "rowsBefore" = 0
    FROM _ferry_done JOIN _ferry_prepared USING (run, flow),
      jsonb_to_recordset(targets) AS target ("table" text, created boolean, "rowsBefore" bigint),
      to_regclass(quote_ident("table")) AS relation
    WHERE work = 'begin' AND NOT created AND relation IS NOT NULL
  ) AS load GROUP BY relation, migration`;

const WORK_TABLES = `
  SELECT quote_ident(relname) AS name FROM pg_class
  WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema()) AND relkind = 'r'
    AND relname ~ '^_ferry_(early|held|joined|keys|totals)_'`;

/** `client` is the connection that `knex` has its transaction on. */
type Migration = (knex: Knex, client: Client) => Promise<void>;

/** Every change to the store's tables, in order. A released entry is never edited. */
export const MIGRATIONS: Readonly<Record<string, Migration>> = {
  // Records are JSON in `text`: `jsonb` would reorder the fields of a partition's bounds.
  "001-runs-and-works": async (knex) => {
    await knex.schema.createTable("_ferry_runs", (table) => {
      table.text("id").primary();
      table.text("migration").notNullable();
      table.timestamp("started_at").notNullable();
      table.text("record").notNullable();
      table.text("plan").notNullable();
    });
    await knex.schema.createTable("_ferry_works", (table) => {
      table.text("run");
      table.text("flow");
      table.text("work");
      table.text("record").notNullable();
      table.primary(["run", "flow", "work"]);
    });
  },

  // ferryc 0.1.0 created these same tables without a migration, so those that exist are kept as they are.
  "002-sink-tables": async (knex) => {
    const createUnlessPresent = async (name: string, define: (table: Knex.CreateTableBuilder) => void) => {
      if (!(await knex.schema.hasTable(name))) await knex.schema.createTable(name, define);
    };
    // A table is known by its `regclass`, so that one which someone else makes under the same name is not taken for it.
    await createUnlessPresent("_ferry_tables", (table) => {
      table.specificType("relation", "regclass").primary();
      table.text("name").notNullable();
      table.text("migration").notNullable();
    });
    await createUnlessPresent("_ferry_restore", (table) => {
      table.specificType("relation", "regclass");
      table.text("kind");
      table.text("name");
      table.text("migration").notNullable();
      table.text("statement").notNullable();
      table.jsonb("detail");
      table.primary(["relation", "kind", "name"]);
    });
    await createUnlessPresent("_ferry_prepared", (table) => {
      table.text("run");
      table.text("flow");
      table.jsonb("targets");
      table.primary(["run", "flow"]);
    });
    await createUnlessPresent("_ferry_done", (table) => {
      table.text("migration").notNullable();
      table.text("run");
      table.text("flow");
      table.text("work");
      table.bigint("rejected").notNullable().defaultTo(knex.raw("0"));
      table.text("result");
      table.primary(["run", "flow", "work"]);
      table.index("run", "_ferry_done_run_idx", { predicate: knex.whereRaw("rejected > 0") });
    });
    await createUnlessPresent("_ferry_dlq", (table) => {
      table.specificType("id", "bigint GENERATED ALWAYS AS IDENTITY").primary();
      table.text("migration").notNullable();
      table.text("flow").notNullable();
      table.jsonb("source_id");
      table.text("run").notNullable();
      table.integer("partition").notNullable();
      table.text("target");
      table.text("error").notNullable();
      table.jsonb("record").notNullable();
      table.timestamp("rejected_at").notNullable().defaultTo(knex.raw("now()"));
      // The index is a hash because a key may be longer than a B-tree entry.
      table.index("source_id", "_ferry_dlq_source_id_idx", {
        storageEngineIndexType: "hash",
        predicate: knex.whereNotNull("source_id"),
      });
    });
    // ferryc 0.1.0 kept its version in these comments, and refuses a sink where they say anything else.
    await knex.raw(`COMMENT ON TABLE _ferry_tables IS 'The tables that ferryc created.';
      COMMENT ON TABLE _ferry_done IS 'The work that ferryc has committed.';
      COMMENT ON TABLE _ferry_dlq IS 'The records that ferryc rejected.'`);
  },

  "003-loads-and-kept-fields": async (knex) => {
    await knex.schema.alterTable("_ferry_dlq", (table) => void table.jsonb("kept"));
    await knex.schema.createTable("_ferry_loaded", (table) => {
      table.specificType("relation", "regclass");
      table.text("migration");
      table.specificType("parts", "text[]").notNullable().defaultTo("{}");
      table.boolean("written").notNullable().defaultTo(true);
      table.boolean("finished").notNullable().defaultTo(false);
      table.boolean("found_empty").notNullable().defaultTo(false);
      table.primary(["relation", "migration"]);
    });
    await knex.raw(`INSERT INTO _ferry_loaded (relation, migration, found_empty) ${INFERRED_LOADS}`);
  },

  // A table that a later migration creates must be closed by that one, so that grants made in between stay.
  "004-close-to-others": async (_, client) => {
    const { rows } = await client.query<{ name: string }>(WORK_TABLES);
    await closeToOthers(client, [...STORE_TABLES, ...rows.map(({ name }) => name)]);
  },
  "005-ids-and-scripts": async (knex, client) => {
    await knex.schema.createTable("_ferry_ids", (table) => {
      table.specificType("tag", 'text COLLATE "C"');
      table.specificType("value", 'text COLLATE "C"');
      table.bigint("id").notNullable();
      table.primary(["tag", "value"]);
    });
    await knex.schema.createTable("_ferry_id_tags", (table) => {
      table.text("tag").primary();
      table.bigint("last").notNullable();
      table.specificType("migrations", "text[]").notNullable();
    });
    await knex.schema.createTable("_ferry_scripts", (table) => {
      table.text("migration");
      table.text("path");
      table.text("hash").notNullable();
      table.timestamp("ran_at").notNullable().defaultTo(knex.raw("now()"));
      table.primary(["migration", "path"]);
    });
    await knex.schema.alterTable("_ferry_loaded", (table) => {
      table.specificType("writers", "text[]").notNullable().defaultTo("{}");
    });
    await knex.raw("COMMENT ON TABLE _ferry_ids IS 'The number that id_of gave each value.'");
    await closeToOthers(client, ["_ferry_ids", "_ferry_id_tags", "_ferry_scripts"]);
  },
  "006-large-objects": async (knex, client) => {
    await knex.schema.createTable("_ferry_large_objects", (table) => {
      table.specificType("id", "oid").primary();
      table.text("migration").notNullable();
      table.text("digest");
    });
    await closeToOthers(client, ["_ferry_large_objects"]);
  },
  // An earlier letter says only in its error that another record has its key.
  "007-letters-with-namesakes": async (_, client) => {
    await client.query(`ALTER TABLE _ferry_dlq ADD has_namesake boolean NOT NULL DEFAULT false;
      UPDATE _ferry_dlq SET has_namesake = true WHERE source_id IS NULL AND error LIKE '%another record has this key%'`);
  },
};

export function migrationSource(client: Client): Knex.MigrationSource<[string, Migration]> {
  return {
    getMigrations: async () => Object.entries(MIGRATIONS),
    getMigrationName: ([name]) => name,
    getMigration: async ([, up]) => ({
      up: (knex) => up(knex, client),
      down: () => Promise.reject(new Error("migrations only go forward")),
    }),
  };
}
