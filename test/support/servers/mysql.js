import { execFile } from "node:child_process";
import { userInfo } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { createConnection } from "mysql2/promise";
import { mariadbFolder, mysqlFolder } from "./programs.js";
import { freePort, runServer, serverFolder } from "./server-process.js";

const run = promisify(execFile);

/** Small files and no waiting for the disk, since the data is thrown away. */
const THROWAWAY = ["--innodb-flush-log-at-trx-commit=0", "--sync-binlog=0", "--performance-schema=OFF"];
const LOGGED = ["--log-bin=bin", "--binlog-format=ROW", "--binlog-row-metadata=FULL"];

/** A throwaway MariaDB on loopback that keeps a binlog, given `args` besides. `url` names no database. */
export function startMariadb({ args = [] } = {}) {
  const bin = mariadbFolder();
  if (!bin) throw new Error("there is no mariadbd on PATH");
  const small = "--innodb-log-file-size=16M";
  return start(join(bin, "mariadbd"), ["--server-id=1", small, ...args], (own) =>
    run("mariadb-install-db", [...own, small, "--auth-root-authentication-method=normal", "--skip-test-db"]),
  );
}

/** The same for MySQL, with GTIDs. */
export function startMysql({ args = [] } = {}) {
  const bin = mysqlFolder();
  if (!bin) throw new Error("there is no micromamba to install MySQL with");
  const program = join(bin, "mysqld");
  const small = ["--innodb-redo-log-capacity=16M", "--innodb-doublewrite=OFF", "--innodb-flush-method=nosync"];
  const settings = ["--server-id=2", "--mysqlx=OFF", "--gtid-mode=ON", "--enforce-gtid-consistency=ON"];
  return start(program, [...settings, ...small, ...args], (own) =>
    run(program, [...own, ...small, "--initialize-insecure"]),
  );
}

async function start(program, args, initialize) {
  const [folder, port] = [serverFolder(), await freePort()];
  const own = ["--no-defaults", `--user=${userInfo().username}`, `--datadir=${join(folder, "data")}`];
  await initialize(own);
  const url = `mysql://root@127.0.0.1:${port}`;
  const place = [`--socket=${join(folder, "socket")}`, "--bind-address=127.0.0.1", `--port=${port}`];
  const server = await runServer({
    program,
    args: [...own, ...place, ...THROWAWAY, ...LOGGED, "--max-connections=300", ...args],
    folder,
    probe: async () => (await createConnection(url)).end(),
    stopSignal: "SIGTERM",
    crashSignal: "SIGKILL",
  });
  return { ...server, url, port, folder };
}
