import { readFileSync } from "node:fs";
import { connect as connectSocket, type Socket } from "node:net";
import { type Connection, createConnection, type ConnectionOptions as DriverOptions } from "mysql2";
import pLimit from "p-limit";
import { EXIT, FerryError } from "../../../common/index.js";
import type { ConnectionOptions } from "../../connector/index.js";
import { errorNumber, isTransient } from "./errors.js";
import { type Address, readUrl } from "./read-url.js";
import { Session } from "./session.js";

const CONNECT_MS = 20_000;
const KEEP_ALIVE_MS = 10_000;
const OLDEST = { MySQL: [8, 0], MariaDB: [10, 6] } as const;
/** The longest that a server on any system allows. */
const LONG_SECONDS = 2_147_483;

/** Whatever a server's own settings might cut short, pad, shift or refuse. */
const SETTINGS = [
  "NAMES utf8mb4",
  "time_zone = '+00:00'",
  "sql_mode = 'ALLOW_INVALID_DATES'",
  "autocommit = 1",
  "sql_select_limit = 18446744073709551615",
  "sql_big_selects = 1",
  "sql_auto_is_null = 0",
  "sql_quote_show_create = 1",
  // A reader waits for the sink, and a snapshot for the next flow.
  `net_write_timeout = ${LONG_SECONDS}`,
  `wait_timeout = ${LONG_SECONDS}`,
];
const OWN_SETTINGS = {
  MySQL: ["max_execution_time = 0", "information_schema_stats_expiry = 0"],
  MariaDB: ["max_statement_time = 0", "idle_transaction_timeout = 0", "idle_readonly_transaction_timeout = 0"],
};

export interface Server {
  readonly name: string;
  readonly database: string;
  /** A session that is in no transaction. It is given back with `release`. */
  connect(): Promise<Session>;
  /** Keeps it for `connect` if none is kept and it is not busy, and otherwise closes it. */
  release(session: Session): void;
  /** Runs `work` in a session, once earlier lookups have ended. So however many are asked for, they take one connection. */
  lookUp<T>(work: (session: Session) => Promise<T>): Promise<T>;
  close(): void;
}

export function openServer(name: string, options: ConnectionOptions): Server {
  const address = readUrl(name, String(options.url));
  const password = typeof options.password === "string" ? options.password : address.password;
  let driver = driverOptionsOf(name, { ...address, password });
  const sessions = new Set<Session>();
  const inTurn = pLimit(1);
  let idle: Session | undefined;
  let isClosed = false;

  async function open(): Promise<Session> {
    const used = driver;
    try {
      const session = await logIn(used);
      for (const other of sessions) if (!other.isOpen) sessions.delete(other);
      sessions.add(session);
      if (isClosed) session.close();
      return session;
    } catch (cause) {
      const { code, message } = cause as NodeJS.ErrnoException;
      if (code !== "HANDSHAKE_NO_SSL_SUPPORT" || address.sslMode !== "PREFERRED") {
        const help =
          errorNumber(cause) !== undefined && !isTransient(cause)
            ? "check the user and the `password`, and that the user may log in from this host and use that database"
            : "check that the server is running, and the connection's `url` and `password`";
        const problem = { code: "F0501", exit: EXIT.cannotConnect, help };
        throw new FerryError({ ...problem, message: `cannot connect to \`${name}\`: ${message || code}` }, { cause });
      }
      driver = { ...used, ssl: undefined };
      return open();
    }
  }

  const server: Server = {
    name,
    database: address.database,
    async connect() {
      const kept = idle;
      idle = undefined;
      return kept?.isOpen ? kept : open();
    },
    release(session) {
      if (idle?.isOpen || session.isBusy) session.close();
      else idle = session;
    },
    lookUp: (work) =>
      inTurn(async () => {
        const session = await server.connect();
        return work(session).finally(() => server.release(session));
      }),
    close() {
      isClosed = true;
      for (const session of sessions) session.close();
    },
  };
  return server;
}

function driverOptionsOf(name: string, { sslMode, ssl, socket, ...address }: Address): DriverOptions {
  const file = (parameter: keyof Address["ssl"]): Buffer | undefined => {
    try {
      return ssl[parameter] === undefined ? undefined : readFileSync(ssl[parameter]);
    } catch (cause) {
      const message = `connections[${name}].url: cannot read \`ssl-${parameter}\`: ${(cause as Error).message}`;
      throw new FerryError({ code: "F0501", exit: EXIT.cannotConnect, message, help: "check the file's path" });
    }
  };
  const isPlain = sslMode === "DISABLED" || (sslMode === "PREFERRED" && socket !== undefined);
  const checks = { rejectUnauthorized: sslMode.startsWith("VERIFY"), verifyIdentity: sslMode === "VERIFY_IDENTITY" };
  return {
    ...address,
    socketPath: socket,
    ssl: isPlain ? undefined : { ca: file("ca"), cert: file("cert"), key: file("key"), ...checks },
    stream() {
      const { host, port } = address;
      const tuning = { noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS };
      // The driver names no host to TLS if it is an IP address, and Node would then check the certificate for `localhost`.
      return Object.assign(connectSocket(socket ? { path: socket } : { host, port, ...tuning }), { _host: host });
    },
    charset: "utf8mb4",
    connectTimeout: CONNECT_MS,
    // The first would let a server ask for this machine's files, and the second changes how a statement is sent.
    flags: ["-LOCAL_FILES", "-CLIENT_QUERY_ATTRIBUTES"],
  };
}

async function logIn(options: DriverOptions): Promise<Session> {
  const connection = createConnection(options);
  const socketOf = (): Socket => (connection as Connection & { stream: Socket }).stream;
  try {
    const [version = "", server = ""] = await new Promise<string[]>((resolve, reject) => {
      // This stays, since the driver also reports a connection that is lost long after it has handed it over.
      connection.on("error", reject);
      const sql = "SELECT VERSION(), CONCAT_WS(':', @@server_id, @@hostname, @@port)";
      connection.query({ sql, rowsAsArray: true }, (error, rows) =>
        error ? reject(error) : resolve((rows as unknown[][])[0]?.map(String) ?? []),
      );
    });
    const kind = /mariadb/i.test(version) ? "MariaDB" : "MySQL";
    const [[major = 0, minor = 0], oldest] = [version.split(".", 2).map(Number), OLDEST[kind]];
    if (major < oldest[0] || (major === oldest[0] && minor < oldest[1])) {
      throw new Error(`it is ${kind} ${major}.${minor}, and ferryc reads ${oldest.join(".")} or later`);
    }
    const session = new Session(socketOf(), connection.threadId, kind === "MariaDB", server);
    await session.query(`SET ${[...SETTINGS, ...OWN_SETTINGS[kind]].join(", ")}`);
    await session.query("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY");
    return session;
  } catch (error) {
    socketOf().destroy();
    throw error;
  }
}
