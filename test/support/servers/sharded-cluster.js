import { join } from "node:path";
import { mongoFolder } from "./programs.js";
import { startReplicaSet, tellMember } from "./replica-set.js";
import { freePort, runServer, serverFolder } from "./server-process.js";

/** A throwaway cluster of one `mongos`, a config server and a node for each name in `shards`, all given `args`. */
export async function startShardedCluster({ shards, args = [] }) {
  const started = await Promise.allSettled([
    startReplicaSet({ name: "config", args: ["--configsvr", ...args] }),
    ...shards.map((name) => startReplicaSet({ name, args: ["--shardsvr", ...args] })),
  ]);
  const servers = started.flatMap(({ value }) => value ?? []);
  const stop = () => Promise.all(servers.map((server) => server.stop()));
  try {
    for (const { reason } of started) if (reason) throw reason;
    const [config, ...sets] = servers;
    const port = await freePort();
    const url = `mongodb://127.0.0.1:${port}`;
    const router = await runServer({
      program: join(mongoFolder(), "mongos"),
      args: ["--configdb", config.address, "--bind_ip", "127.0.0.1", "--port", String(port), "--nounixsocket"],
      folder: serverFolder(),
      probe: () => tellMember({ url }, { ping: 1 }),
      stopSignal: "SIGKILL",
      crashSignal: "SIGKILL",
    });
    servers.push(router);
    for (const { address } of sets) await tellMember({ url }, { addShard: address });
    return { url, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
