// What an existing table refuses of a chunk, against what it refuses of the same records one by one.
import { expect, test } from "vitest";
import { createMigration } from "../runs/migration.js";
import { postgresUrl } from "../support/postgres.js";

const SEED = Number(process.env.FERRYC_TEST_SEED ?? 1);
const RECORDS = 240;

function generator(seed) {
  let state = seed * 7919;
  const below = (bound) => (state = (state * 48271) % 2147483647) % bound;
  return { below, rarely: (odd, usual) => (below(14) === 0 ? odd : usual) };
}

const { below, rarely } = generator(SEED);
const records = Array.from({ length: RECORDS }, (_, at) => ({
  id: at + 1,
  tag: rarely(null, `${below(2) ? "T" : "t"}${below(500)}`),
  pen: rarely(null, below(700)),
  weight: rarely(-1 - below(2), below(100)),
  breed: rarely(9, below(4)),
  shots: Array.from({ length: below(3) }, () => rarely(0, 1 + below(900))),
}));

const COLUMNS = "id int PRIMARY KEY, tag text, pen int, weight int, breed int";
const STORED = "SELECT 2 * g, 't' || g, g, 1, 1 FROM generate_series(1, 100) g";

/** Each has a table `$` and perhaps `$_shots`. */
const CASES = {
  checks: {
    ddl: `CREATE DOMAIN $_small AS int CHECK (VALUE < 95); CREATE DOMAIN $_weight AS $_small NOT NULL CHECK (VALUE <> -1);
      CREATE TABLE $ (id int PRIMARY KEY, tag text NOT NULL, pen int, weight $_weight, breed int REFERENCES breeds,
        most int DEFAULT 650, twice int GENERATED ALWAYS AS (weight * 2) STORED CHECK (twice <> -4), CHECK (pen < most))`,
  },
  indexes: {
    ddl: `CREATE TABLE $ (${COLUMNS}, sold date, CHECK (weight >= 0), UNIQUE NULLS NOT DISTINCT (pen));
      CREATE UNIQUE INDEX ON $ (lower(tag)) WHERE sold IS NULL AND breed <> 2;
      INSERT INTO $ SELECT -g, 't' || g, g, 1, 1 FROM generate_series(1, 40) g`,
  },
  parts: {
    ddl: `CREATE TABLE $ (id int, tag text, pen int, weight int, breed int, UNIQUE (breed, pen)) PARTITION BY LIST (breed);
      CREATE TABLE $_a PARTITION OF $ (CHECK (weight >= 0), UNIQUE (tag)) FOR VALUES IN (0, 1);
      CREATE TABLE $_b PARTITION OF $ FOR VALUES IN (2, 3)`,
    key: [],
  },
  children: {
    ddl: `CREATE TABLE $ (${COLUMNS}, UNIQUE (tag));
      CREATE TABLE $_shots (id int REFERENCES $, nth int, dose int UNIQUE CHECK (dose > 0), PRIMARY KEY (id, nth))`,
    hasShots: true,
  },
  upserts: {
    ddl: `CREATE TABLE $ (${COLUMNS}, herd int DEFAULT 0, UNIQUE (herd, pen), CHECK (weight >= 0), UNIQUE (tag));
      CREATE TABLE $_shots (id int, nth int, dose int CHECK (dose > 0), PRIMARY KEY (id, nth));
      INSERT INTO $ ${STORED}; UPDATE $ SET herd = id % 4 / 2; INSERT INTO $_shots SELECT id, 0, 1 FROM $`,
    mode: "upsert",
    hasShots: true,
  },
  // Rows that are too big, and values that raise an error, among those that a constraint refuses.
  misfits: {
    ddl: `CREATE TABLE $ (id int PRIMARY KEY, tag text UNIQUE, pen int CHECK (100 / (pen % 8) > 0), weight int, breed int,
        fodder text GENERATED ALWAYS AS (repeat('x', weight * 100)) STORED);
      ALTER TABLE $ ALTER fodder SET STORAGE PLAIN;
      CREATE TABLE $_shots (id int REFERENCES $, nth int, dose int CHECK (dose * 2500000 >= 0), PRIMARY KEY (id, nth))`,
    hasShots: true,
  },
  // A refused record leaves its key to the next that has it.
  rivals: {
    ddl: "CREATE TABLE $ (id int UNIQUE, tag text UNIQUE, pen int PRIMARY KEY, weight int CHECK (weight >= 0), breed int)",
    key: ["pen"],
    mayHalve: true,
  },
  mended: {
    ddl: `CREATE TABLE $ (${COLUMNS}, grade int DEFAULT -1 CHECK (grade >= 0));
      CREATE FUNCTION $_mend() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.grade := NEW.weight + 1; RETURN NEW; END';
      CREATE TRIGGER mend BEFORE INSERT ON $ FOR EACH ROW EXECUTE FUNCTION $_mend()`,
    mayHalve: true,
  },
};

function flowOf(name, { key = ["id"], mode, hasShots }) {
  const to = {
    [name]: {
      key: key.length > 0 ? key : undefined,
      columns: { id: "id", tag: "tag", pen: "pen", weight: "weight", breed: "breed" },
    },
  };
  if (hasShots) {
    const shot = { id: "$parent.id", nth: "$index", dose: "$item" };
    to[`${name}_shots`] = { parent: name, unnest: "shots", key: ["id", "nth"], columns: shot };
  }
  return { name, from: "app.goats", sink: "strict", mode, to };
}

/** Loads the records one by one, and gives the error of each that is refused. */
async function oneByOne(client, name, { mode, hasShots }) {
  const refused = new Map();
  const replaces = "ON CONFLICT (id) DO UPDATE SET (tag, pen, weight, breed) = ($2, $3, $4, $5)";
  await client.query("BEGIN; SET LOCAL search_path = expected");
  for (const { id, tag, pen, weight, breed, shots } of records) {
    try {
      await client.query(`SAVEPOINT record; ${hasShots ? `DELETE FROM ${name}_shots WHERE id = ${id}` : ""}`);
      await client.query(
        `INSERT INTO ${name} (id, tag, pen, weight, breed) VALUES ($1, $2, $3, $4::int, $5) ${mode ? replaces : ""}`,
        [id, tag, pen, weight, breed],
      );
      for (const [nth, dose] of hasShots ? shots.entries() : [])
        await client.query(`INSERT INTO ${name}_shots VALUES (${id}, ${nth}, ${dose})`);
    } catch (error) {
      refused.set(id, `${error.message}${error.detail ? `: ${error.detail}` : ""}`);
      await client.query("ROLLBACK TO record");
    }
  }
  await client.query("COMMIT");
  return refused;
}

test.skipIf(!postgresUrl)(
  "a chunk loses the records that would be refused one by one, for the same reasons",
  async () => {
    const tables = Object.entries(CASES).map(([name, { ddl }]) => ddl.replaceAll("$", name));
    const schema = `CREATE TABLE breeds (id int PRIMARY KEY); INSERT INTO breeds VALUES (0), (1), (2), (3); ${tables.join(";")}`;
    const migration = await createMigration({
      source: `CREATE TABLE goats (${COLUMNS}, shots int[]);
      INSERT INTO goats SELECT * FROM json_populate_recordset(NULL::goats, '${JSON.stringify(records)}')`,
      sink: `${schema}; CREATE SCHEMA expected; SET search_path = expected; ${schema}; RESET search_path`,
      flows: Object.entries(CASES).map(([name, one]) => flowOf(name, one)),
      runtime: { max_errors: 9999, workers: 1 },
      files: {
        "ferry/connections.yaml": `connections:
        - {name: app, type: postgres, url: "\${APP_URL}"}
        - {name: warehouse, type: postgres, url: "\${WAREHOUSE_URL}"}
        - {name: strict, type: postgres, url: "\${WAREHOUSE_URL}", foreign_keys: enforce}`,
      },
    });
    const { warehouse } = migration;
    const rejectedBy = ({ flows }) => Object.fromEntries(flows.map(({ name, counts }) => [name, counts.rejected]));
    const tried = await migration.json("run --append --dry-run --flow children --flow upserts");
    const run = await migration.json("run --append");
    expect(rejectedBy(run)).toMatchObject(rejectedBy(tried));
    expect(tried.flows).toHaveLength(2);
    expect(run.exit, run.stderr).toBe(0);

    for (const [name, one] of Object.entries(CASES)) {
      const refused = await oneByOne(warehouse.client, name, one);
      const letters = await warehouse.client.query(
        "SELECT (source_id ->> 0)::int AS id, error FROM _ferry_dlq WHERE flow = $1 ORDER BY 1",
        [name],
      );
      expect(refused.size, name).toBeGreaterThan(0);
      expect(
        letters.rows.map(({ id }) => id),
        name,
      ).toEqual([...refused.keys()]);
      for (const table of [name, ...(one.hasShots ? [`${name}_shots`] : [])]) {
        const rowsIn = (where) => warehouse.rows(`SELECT stored::text FROM ${where}.${table} AS stored ORDER BY 1`);
        expect(await rowsIn("public"), table).toEqual(await rowsIn("expected"));
      }
      if (one.mayHalve) continue;
      for (const { id, error } of letters.rows) expect(error, name).toContain(refused.get(id));
      // Each part of a halved chunk would have a subtransaction of its own.
      const writers = await warehouse.rows(`SELECT count(DISTINCT xmin::text) FROM ${name} WHERE id > 200`);
      expect(writers, name).toEqual(["1"]);
    }
  },
);
