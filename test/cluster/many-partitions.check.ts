import { expect, test } from "vitest";
import { createCluster, useTemporal } from "./cluster.js";

const DONE = "SELECT count(*) FROM _ferry_done WHERE work LIKE 'partition %'";

useTemporal();

test("at 100,000 partitions, every history is short and every event small", { timeout: 600_000 }, async () => {
  const cluster = await createCluster({
    app: "CREATE TABLE ticks (id int PRIMARY KEY); INSERT INTO ticks SELECT generate_series(1, 100000); ANALYZE",
    flows: `
  - {name: ticks, from: app.ticks, sink: warehouse, where: id > 99990, to: {ticks: {key: [id], columns: "*"}}}`,
    runtime: "partition_rows: 1",
  });
  cluster.startWorker({}, "--concurrency 4");
  const { child, finished } = cluster.start(`run ${cluster.flags}`);
  // A partition is at least three events, so these overflow one history however many finish together.
  await cluster.until(DONE, 750);
  child.kill("SIGINT");
  expect((await finished).exit).toBe(130);

  // Every partition up to the last twenty filters its one row, as the first did. Performing them would take an hour.
  await cluster.rows(`
    INSERT INTO _ferry_done (migration, run, flow, work, result)
    SELECT migration, run, flow, 'partition ' || n, result FROM _ferry_done, generate_series(0, 99979) n
    WHERE work = 'partition 0' ON CONFLICT DO NOTHING`);
  expect(await cluster.run(`resume ${cluster.flags}`)).toContain("100,000 read = 10 written + 99,990 filtered");
  expect(await cluster.rows(`${DONE}; SELECT min(id), count(*) FROM ticks`)).toEqual(["100000", "99991|10"]);

  const histories = await cluster.histories();
  expect(histories.length).toBeGreaterThan(2);
  expect(Math.max(...histories.map((events) => events.length))).toBeLessThan(2500);
  expect(Math.max(...histories.flat().map((event) => JSON.stringify(event).length))).toBeLessThan(4000);
});
