import type pg from "pg";
import { EXIT, FerryError } from "../../../common/index.js";
import { errorMessage, type Reach, sqlState, withClient } from "../../../postgres/index.js";
import type { ConnectionOptions, Notify } from "../../connector/index.js";
import { type Attempt, clientConfigs } from "./client-configs.js";
import { IdleClients } from "./idle-clients.js";
import { PipelinedClient, PlainClient } from "./pipelined-client.js";
import { readReach } from "./read-reach.js";
import { requireChannelBinding } from "./require-channel-binding.js";
import { serverKindCheck } from "./server-kind.js";
import { SILENCE_MS, SilenceWatch } from "./silence-watch.js";
import { schemaOf, urlParameters } from "./url-parameters.js";

const TOO_MANY_CONNECTIONS = "53300";

/** A Postgres server as a connection names it. */
export interface Server {
  readonly name: string;
  readonly schema: string;
  readonly connect: () => Promise<pg.Client>;
  /** A replication connection, which is never taken back. */
  readonly connectForLog: () => Promise<pg.Client>;
  /** Takes back a client that is in no transaction, for the next `connect`. */
  readonly release: (client: pg.Client) => Promise<void>;
  /** From now on idle clients are kept for some seconds, as suits a follower. */
  readonly keepClients: () => void;
  /** Whoever asks means to use many clients at once, so from then on that many are kept between two uses. */
  readonly reach?: (client?: pg.Client) => Promise<Reach>;
  /** Ends every client that is still connected. */
  readonly close: () => Promise<void>;
}

/** Checks the options, and connects to nothing yet. At most `mostIdle` clients wait to be used again. */
export function openServer(
  name: string,
  options: ConnectionOptions,
  { mostIdle = Number.POSITIVE_INFINITY, notify }: { readonly mostIdle?: number; readonly notify?: Notify } = {},
): Server {
  const password = typeof options.password === "string" ? options.password : undefined;
  const url = urlParameters(name, String(options.url));
  const configs = clientConfigs(name, url, password);
  const checkKind = serverKindCheck(name, url);
  const clients = new Set<pg.Client>();
  const idle = new IdleClients(mostIdle);
  const drop = (client: pg.Client): void => {
    clients.delete(client);
    idle.forget(client);
  };

  async function connect(Client: typeof PlainClient, overrides: Partial<Attempt> = {}): Promise<pg.Client> {
    const failures: unknown[] = [];
    for (const config of configs) {
      const client = new Client({ ...config, ...overrides });
      // A connection that breaks between two queries fails the next, which is where the failure is handled.
      client.on("error", () => idle.forget(client));
      if (config.requiresChannelBinding) requireChannelBinding(client);
      try {
        await client.connect();
        clients.add(client);
        return client.once("end", () => drop(client));
      } catch (error) {
        failures.push(error);
        client.connection.stream.destroy();
        if (isUnreachable(error)) break;
      }
    }
    throw cannotConnect(name, failures);
  }

  const briefly = { connectionTimeoutMillis: SILENCE_MS, query_timeout: SILENCE_MS };
  const silence = new SilenceWatch(name, () => connect(PlainClient, briefly), notify);

  async function connectForWork(): Promise<pg.Client> {
    const client = await connect(PipelinedClient).catch(async (error: FerryError) => {
      if (sqlState(error.cause) !== TOO_MANY_CONNECTIONS || !(await IdleClients.makeRoom())) throw error;
      return connect(PipelinedClient);
    });
    silence.watch(client);
    await checkKind(client).catch(async (error: unknown) => {
      await client.end();
      throw cannotConnect(name, [error]);
    });
    return client;
  }

  const server: Server = {
    name,
    schema: schemaOf(name, url, options.schema),
    connect: async () => idle.take() ?? connectForWork(),
    connectForLog: () => connect(PlainClient, { replication: "database" }),
    release: async (client) => (clients.has(client) ? idle.keep(client) : undefined),
    keepClients: () => idle.keepLonger(),
    async reach(client) {
      idle.keepMany();
      // It is asked each time, since a follower's cutover may come weeks after its start.
      const ask = async (asking: pg.Client): Promise<Reach> => {
        const { roundTripMs, spareConnections } = await readReach(asking);
        return { roundTripMs, spareConnections: spareConnections + idle.count };
      };
      return client ? ask(client) : withClient(server, ask);
    },
    async close() {
      await Promise.all([...clients].map((client) => client.end()));
    },
  };
  return server;
}

/** Trying again with or without TLS would only double the wait. */
function isUnreachable(error: unknown): boolean {
  return /timeout expired|ECONNREFUSED|ENOTFOUND|EHOSTUNREACH/.test(errorMessage(error));
}

function cannotConnect(name: string, failures: readonly unknown[]): FerryError {
  // Of two attempts, the telling one reached the server and was not merely turned away for its use of TLS.
  const cause =
    failures.find((error) => sqlState(error) && sqlState(error) !== "28000") ??
    failures.find(sqlState) ??
    failures.at(-1);
  const reason = errorMessage(cause).replace(/^SASL: .*password must be.*/, "the server asks for a password");
  return new FerryError(
    {
      code: "F0501",
      exit: EXIT.cannotConnect,
      message: `cannot connect to \`${name}\`: ${reason}`,
      help:
        sqlState(cause) === TOO_MANY_CONNECTIONS
          ? "close other sessions, or raise `max_connections` or the `CONNECTION LIMIT`, which a source and a sink with one role share; or lower `workers`"
          : "check that the server is running, and the connection's `url` and `password`",
    },
    { cause },
  );
}
