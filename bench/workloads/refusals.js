const TABLE = `CREATE TABLE tickets (
  id bigint PRIMARY KEY, barcode text UNIQUE, seat text NOT NULL, cents int CHECK (cents BETWEEN 0 AND 50000))`;

const flow = (more) => `flows:
  - {name: tickets, from: app.tickets, sink: warehouse, ${more}
     to: {tickets: {key: [id], columns: {id: id, barcode: barcode, seat: seat, cents: cents}}}}`;

/** An existing table refuses one record in 50, beside a run whose `where:` drops the same ones first. */
export function refusals(stage, scaled) {
  const records = scaled(300_000);
  stage.fillApp(`
    CREATE TABLE tickets (id bigint PRIMARY KEY, barcode text, seat text, cents int, flaw text);
    INSERT INTO tickets
    SELECT n, left(md5((CASE flaw WHEN 'reprint' THEN n - 7 ELSE n END)::text), 16),
      CASE WHEN flaw IS DISTINCT FROM 'no seat' THEN chr(65 + n % 26) || n % 40 END,
      CASE flaw WHEN 'refund' THEN -500 ELSE n % 9000 END, flaw
    FROM generate_series(1, ${records}) AS n,
      LATERAL (SELECT CASE WHEN n % 50 = 25 THEN ('{reprint,no seat,refund}'::text[])[n % 3 + 1] END) AS picked (flaw)`);
  const contender = (name, more) => ({
    before: () => stage.sql("warehouse", TABLE),
    command: stage.project(name, { "flows/tickets.yaml": flow(more) })("run"),
  });
  const contenders = { ferryc: contender("refusals", ""), filtered: contender("filtered", "where: flaw == null,") };
  return { records, contenders, tables: ["tickets"] };
}
