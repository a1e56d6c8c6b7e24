import { join } from "node:path";
import { MongoClient } from "mongodb";
import { mongoFolder } from "./programs.js";
import { freePort, runServer, serverFolder } from "./server-process.js";

/** A throwaway MongoDB on loopback, given `args` besides. `url` names no database. */
export async function startMongo({ args = [] } = {}) {
  const bin = mongoFolder();
  if (!bin) throw new Error("there is no mongod on PATH, and no micromamba to install one with");
  const [folder, port] = [serverFolder(), await freePort()];
  const url = `mongodb://127.0.0.1:${port}`;
  const server = await runServer({
    program: join(bin, "mongod"),
    args: ["--dbpath", folder, "--bind_ip", "127.0.0.1", "--port", String(port), "--nounixsocket", ...args],
    folder,
    async probe() {
      const client = new MongoClient(url, { directConnection: true, serverSelectionTimeoutMS: 250 });
      await client
        .db("admin")
        .command({ ping: 1 })
        .finally(() => client.close());
    },
    stopSignal: "SIGTERM",
    crashSignal: "SIGKILL",
  });
  return { ...server, url, port, bin, folder };
}
