import { spawn } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { startTemporal } from "../../test/support/servers/temporal.js";
import { ORDER_TABLES } from "../orders.js";
import { ORDERS, ordersProject } from "./documents.js";

/** Four times the orders, through Temporal and locally, with a worker for each core both ways. */
export async function cluster(stage, scaled) {
  const records = scaled(4 * ORDERS);
  const ferryc = await ordersProject(stage, records, "more_orders");
  const server = await startTemporal();
  const [program, ...args] = ferryc("worker", "--temporal", server.address).filter((argument) => argument !== "-q");
  const workers = Array.from({ length: availableParallelism() }, () => spawn(program, args, { env: stage.env }));
  const close = () => {
    for (const worker of workers) worker.kill("SIGKILL");
    return server.stop();
  };
  // Workers are started ahead of a run, as servers are. The first thing that one prints says whether it is serving.
  const said = await Promise.all(workers.map(async ({ stderr }) => String(await once(stderr, "data"))));
  const fault = said.find((text) => !text.startsWith("serving"));
  if (fault) {
    await close();
    throw new Error(`A worker did not start: ${fault}`);
  }
  return {
    records,
    contenders: {
      ferryc: { command: ferryc("run", "--temporal", server.address) },
      "ferryc, locally": { command: ferryc("run") },
    },
    tables: ORDER_TABLES,
    servers: Object.fromEntries([
      ["Temporal", server.pid()],
      ...workers.map(({ pid }, nth) => [`worker ${nth + 1}`, pid]),
    ]),
    close,
  };
}
