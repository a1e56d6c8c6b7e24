import { join } from "node:path";
import { probePostgres } from "./postgres.js";
import { findFolder } from "./programs.js";
import { freePort, runServer, serverFolder, serverUser } from "./server-process.js";

/** Absent if PgBouncer is not installed. */
export const pgBouncerFolder = findFolder(["pgbouncer"]);

/** A pooler in transaction mode before every database of the server at `serverUrl`, which forgets all it can. */
export async function startPgBouncer(serverUrl) {
  if (!pgBouncerFolder) throw new Error("pgbouncer is not on PATH");
  const { hostname, port: serverPort, username, password } = new URL(serverUrl);
  const port = await freePort();
  const login = `user=${username}${password ? ` password=${decodeURIComponent(password)}` : ""}`;
  const folder = serverFolder({
    "pgbouncer.ini": `[databases]
* = host=${hostname} port=${serverPort || 5432} ${login}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
server_round_robin = 1
server_reset_query = DISCARD ALL
server_reset_query_always = 1
`,
  });
  const url = `postgres://${username}@127.0.0.1:${port}`;
  const server = await runServer({
    program: join(pgBouncerFolder, "pgbouncer"),
    args: ["pgbouncer.ini"],
    folder,
    user: serverUser(),
    probe: () => probePostgres(url),
    stopSignal: "SIGINT",
    crashSignal: "SIGKILL",
  });
  return { ...server, url };
}
