import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";

const ONE_WAY_MS = 10;
const ROWS = 300;

/** Gives a port that leads to the server's, and holds back every packet on its way there and back. */
async function farPort(server) {
  const carry = (from, to) => {
    from.on("data", (packet) => setTimeout(() => to.write(packet), ONE_WAY_MS));
    from.on("close", () => setTimeout(() => to.end(), ONE_WAY_MS));
    from.on("error", () => {});
  };
  const relay = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host: server.hostname, port: Number(server.port), noDelay: true });
    carry(client, upstream);
    carry(upstream, client);
  });
  await once(relay.listen(0, "127.0.0.1").unref(), "listening");
  return relay.address().port;
}

/** An application's many small tables, each with a key and an index. Both databases are 20 ms away. */
export async function distant(stage, scaled) {
  const tables = Array.from({ length: scaled(50) }, (_, n) => `list_${n}`);
  const create = (table) => `
    CREATE TABLE ${table} (id int PRIMARY KEY, label text, added date);
    CREATE INDEX ON ${table} (label);
    INSERT INTO ${table} SELECT n, 'entry ' || n, date '2024-01-01' + n FROM generate_series(1, ${ROWS}) AS n`;
  stage.fillApp(tables.map(create).join(";"));
  const flow = (table) =>
    `{name: ${table}, from: app.${table}, sink: warehouse, to: {${table}: {key: [id], indexes: [[label]], columns: "*"}}}`;
  const run = stage.project("distant", { "flows/lists.yaml": `flows: [${tables.map(flow).join(", ")}]` })("run");
  const port = await farPort(new URL(stage.env.APP_URL));
  const farUrls = ["APP_URL", "WAREHOUSE_URL"].map(
    (name) => `${name}=${Object.assign(new URL(stage.env[name]), { port }).href}`,
  );
  const pipe = [
    "sh",
    "-c",
    `"$0" "$APP_URL" | "$1" -Xq "$WAREHOUSE_URL"`,
    ...["pg_dump", "psql"].map((name) => join(stage.postgresBin, name)),
  ];
  const contenders = {
    ferryc: { command: ["env", ...farUrls, ...run] },
    "pg_dump | psql": { command: ["env", ...farUrls, ...pipe] },
  };
  return { records: tables.length * ROWS, contenders, tables };
}
