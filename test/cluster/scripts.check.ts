import { expect, test } from "vitest";
import { createCluster, useTemporal } from "./cluster.js";

useTemporal();

test("a worker runs the scripts, and takes today's text of one that failed", async () => {
  const cluster = await createCluster({
    app: "CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (1), (2)",
    flows: "  - {name: t, from: app.t, sink: warehouse, to: {t: {columns: {id: id}}}}",
    runtime: "workers: 1",
  });
  cluster.write({
    "ferry/sql/before/1.sql": "CREATE TABLE t (id integer)",
    "ferry/sql/loaded/1.sql": "CREATE UNIQUE INDEX ON t ((id / 9))",
    "ferry/sql/after/1.sql": "CREATE TABLE total AS SELECT count(*) FROM t",
  });
  cluster.startWorker();
  expect(await cluster.run(`run ${cluster.flags}`, 7)).toMatch(
    /passed sql\/before\/1.sql[^]*failed sql\/loaded\/1.sql:1/,
  );
  cluster.write({ "ferry/sql/loaded/1.sql": "CREATE UNIQUE INDEX ON t (id)" });
  expect(await cluster.run(`resume ${cluster.flags}`)).toMatch(/passed sql\/loaded\/1.sql[^]*passed sql\/after\/1.sql/);
  expect(await cluster.rows("TABLE total")).toEqual(["2"]);
});
