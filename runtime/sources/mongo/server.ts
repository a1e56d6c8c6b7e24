import { type Db, MongoClient, type Timestamp } from "mongodb";
import { EXIT, FerryError } from "../../common/index.js";
import type { ConnectionOptions } from "../connector/index.js";
import { connectError } from "./errors.js";
import { breakSilentConnections, closePromptly } from "./silence.js";
import { unthrottled } from "./throttling.js";
import { type UrlFault, urlFault } from "./url-fault.js";
import { driverUrl, refusedUrl } from "./url-options.js";

/** An open database. */
export interface Server {
  readonly db: Db;
  /** Reached through `mongos`. */
  readonly routed: boolean;
  /** Every read goes to the same server, so a cursor can be continued with plain commands. */
  readonly single: boolean;
  /** Never `available`, which would show a shard's orphaned documents. */
  readonly readConcern: { readonly level: "local" | "majority"; readonly afterClusterTime?: Timestamp };
}

/** Unless the URL says otherwise. With these, a frozen server or a dead route is noticed in about half a minute. */
const TIMEOUTS = { serverSelectionTimeoutMS: 10_000, connectTimeoutMS: 20_000, keepAliveInitialDelay: 15_000 };

export async function connect(name: string, { url, database }: ConnectionOptions): Promise<Server> {
  const invalid = ({ problem, help }: UrlFault): FerryError =>
    new FerryError({ code: "F0301", exit: EXIT.invalidConfig, message: `connection \`${name}\` ${problem}`, help });
  const fault = urlFault(String(url), database);
  if (fault) throw invalid(fault);
  const text = driverUrl(String(url));
  let client: MongoClient;
  let db: Db;
  try {
    // An option given here would override the URL's.
    const timeouts = Object.entries(TIMEOUTS).filter(([option]) => !new RegExp(`[?&]${option}=`, "i").test(text));
    client = new MongoClient(text, Object.fromEntries(timeouts));
    db = client.db(typeof database === "string" ? database : undefined);
  } catch {
    throw invalid(refusedUrl(text));
  }
  try {
    const hello = await unthrottled(() => db.command({ hello: 1 }, { readPreference: client.readPreference }));
    const routed = hello.msg === "isdbgrid";
    const single = !routed && (hello.setName === undefined || client.readPreference.mode === "primary");
    if (single) breakSilentConnections(client);
    return {
      db,
      routed,
      single,
      readConcern: { level: client.readConcern?.level === "majority" ? "majority" : "local" },
    };
  } catch (cause) {
    await closePromptly(client);
    throw connectError(name, cause);
  }
}
