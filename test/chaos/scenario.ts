// One migration with every kind of flow, small enough that faults fall on its edges as often as on its middle.

export const SOURCE = `
  CREATE TABLE accounts (id integer PRIMARY KEY, name text);
  INSERT INTO accounts SELECT g, 'account ' || g FROM generate_series(1, 90) g;
  CREATE TABLE payments (id integer PRIMARY KEY, account integer, amount text, tags text[]);
  INSERT INTO payments
  SELECT g, 1 + g % 90, CASE WHEN g % 50 = 0 THEN 'many' ELSE g::text END, ARRAY['t' || g % 7, 'all']
  FROM generate_series(1, 300) g;
  ANALYZE`;

export const TICKETS = Array.from({ length: 200 }, (_, i) => ({
  _id: i,
  account: 1 + (i % 100),
  notes: [i, i % 40 === 0 ? "lost" : i + 1],
}));

/** What the upsert finds: rows to replace, a foreign key and an index to drop and restore, a check that rejects. */
export const SINK = `
  CREATE TABLE tickets (id integer PRIMARY KEY CHECK (id <> 77), account text);
  CREATE INDEX tickets_by_account ON tickets (account);
  CREATE TABLE notes (ticket integer REFERENCES tickets, position integer, note bigint, PRIMARY KEY (ticket, position));
  INSERT INTO tickets SELECT g, 'stale' FROM generate_series(150, 209) g;
  INSERT INTO notes SELECT g, 5, -1 FROM generate_series(150, 209) g`;

const FLOWS = `flows:
  - {name: accounts, from: app.accounts, sink: warehouse, to: {accounts: {key: [id], columns: "*"}}}
  - name: payments
    from: app.payments
    sink: warehouse
    where: id % 30 != 1
    to:
      payments:
        key: [id]
        indexes: [[account]]
        columns: {id: id, account: {expr: account, references: accounts}, amount: int(amount)}
      ledger: {columns: {amount: int(amount)}}
      tags: {unnest: tags, key: [tag], distinct: {order_by: [first]}, columns: {tag: $item, first: $record.id}}
    expect: {amounts: sum(payments.id) == source.sum(id)}
  - name: tickets
    from:
      - {entity: docs.tickets, as: t}
      - {entity: app.accounts, as: a, join: {cardinality: one, keys: {id: t.account}, strategy: stage}}
    sink: warehouse
    mode: upsert
    depends_on: [accounts]
    to:
      tickets: {key: [id], columns: {id: _id, account: a.name}}
      notes:
        parent: tickets
        unnest: notes
        key: [ticket, position]
        columns: {ticket: $parent.id, position: $index, note: int($item)}
`;

/** Worked out from the data above. */
export const EXPECTED_COUNTS = {
  accounts: { read: 90, written: 90, filtered: 0, rejected: 0 },
  payments: { read: 300, written: 284, filtered: 10, rejected: 6 },
  tickets: { read: 200, written: 194, filtered: 0, rejected: 6 },
};

/** Every row, dead letter, table, constraint and index that a run leaves. */
export const CONTENTS = [
  ...["accounts", "payments", "ledger", "tags", "tickets", "notes"].map(
    (table) => `SELECT '${table} ' || t::text FROM ${table} t ORDER BY 1`,
  ),
  "SELECT concat_ws(' ', flow, source_id, target, error, record) FROM _ferry_dlq ORDER BY 1",
  `SELECT relname::text FROM pg_class
   WHERE relnamespace = 'public'::regnamespace AND relname !~ '^_ferry_(runs|works|migrations)' ORDER BY 1`,
  `SELECT conname || ' ' || pg_get_constraintdef(oid) FROM pg_constraint
   WHERE connamespace = 'public'::regnamespace AND conname !~ '^_ferry_' ORDER BY 1`,
];

export function configFiles(state) {
  return {
    "ferry/connections.yaml": `connections:
  - {name: app, type: postgres, url: "\${APP_URL}"}
  - {name: docs, type: mongo, url: "\${DOCS_URL}", database: chaos}
  - {name: warehouse, type: postgres, url: "\${WAREHOUSE_URL}", drop_indexes: true}
`,
    // The budget is exactly the bad records, so counting one twice fails the run.
    "ferry/runtime.yaml": `runtime: {state: ${state}, on_error: dead_letter, max_errors: 12, workers: 3, partition_rows: 60}`,
    "ferry/flows/main.yaml": FLOWS,
  };
}
