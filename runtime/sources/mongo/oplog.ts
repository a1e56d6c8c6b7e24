// What a role with more than `read` can learn of a cluster. Each question gives nothing if the server refuses it.
import { setTimeout as sleep } from "node:timers/promises";
import { type Document, ReadPreference, Timestamp } from "mongodb";
import { duration, printable } from "../../common/index.js";
import { secondsOf } from "./cluster-time.js";
import { unlessRefused } from "./errors.js";
import type { Server } from "./server.js";

const LATEST = { readPreference: ReadPreference.primary, readConcern: { level: "local" } } as const;
const SECOND_LOOK_MS = 1000;

export interface OplogWindow {
  /** The time of the first entry. */
  readonly oldest: bigint;
  readonly seconds: number;
  /** It still begins with the making of the set, so its length says nothing of its room. */
  readonly isWhole: boolean;
}

/** The primary's oplog. `mongos` shows none. */
export async function oplogWindow({ db, routed }: Server): Promise<OplogWindow | undefined> {
  if (routed) return undefined;
  const oplog = db.client.db("local").collection("oplog.rs", LATEST);
  const end = (order: 1 | -1): Promise<Document | null | undefined> =>
    unlessRefused(oplog.findOne({}, { sort: { $natural: order }, projection: { ts: 1, op: 1, "o.msg": 1 } }));
  const first = await end(1);
  const last = first && (await end(-1));
  if (!(first?.ts instanceof Timestamp && last?.ts instanceof Timestamp)) return undefined;
  const oldest = first.ts.toBigInt();
  const seconds = secondsOf(last.ts.toBigInt()) - secondsOf(oldest);
  return { oldest, seconds, isWhole: first.op === "n" && first.o?.msg === "initiating set" };
}

/** It outlasts elections and changes of members. */
export async function clusterId({ db, routed }: Server): Promise<string | undefined> {
  const { client } = db;
  const id: unknown = routed
    ? (await unlessRefused(client.db("config").collection("version", LATEST).findOne()))?.clusterId
    : (await unlessRefused(client.db("admin").command({ replSetGetConfig: 1 })))?.config?.settings?.replicaSetId;
  return id ? JSON.stringify(id).replaceAll('"', "") : undefined;
}

/** A phrase for each open transaction that may have written to one of these collections. */
export async function openWriters(server: Server, collections: readonly string[]): Promise<string[]> {
  let open = collections.length > 0 ? await openTransactions(server) : [];
  if (open.length === 0) return [];
  const holders = await lockHolders(server, collections);
  if (holders !== undefined) open = open.filter(({ session }) => holders.includes(session));
  else {
    // Any of them may be a writer. Those that end at once are left to the barrier, or a busy cluster would never pass.
    await sleep(SECOND_LOOK_MS);
    const still = new Set((await openTransactions(server)).map(({ id }) => id));
    open = open.filter(({ id }) => still.has(id));
  }
  return [...new Map(open.map(({ id, phrase }) => [id, phrase])).values()];
}

interface Transaction {
  readonly id: string;
  readonly session: string;
  readonly phrase: string;
}

async function openTransactions({ db }: Server): Promise<Transaction[]> {
  const stages = [
    { $currentOp: { allUsers: true, idleSessions: true } },
    { $match: { "transaction.parameters.autocommit": false } },
    { $project: { lsid: 1, appName: 1, "transaction.parameters.txnNumber": 1, "transaction.timeOpenMicros": 1 } },
  ];
  const operations = (await unlessRefused(db.client.db("admin").aggregate(stages, LATEST).toArray())) ?? [];
  return operations.map(({ lsid, appName, transaction }) => {
    const session = String(lsid?.id?.toUUID());
    const owner = appName ? ` of ${printable(String(appName))}` : "";
    const age = duration(Number(transaction.timeOpenMicros ?? 0) / 1e6);
    const phrase = `a transaction${owner} in session ${session}, open for ${age}`;
    return { id: `${session} ${transaction.parameters.txnNumber}`, session, phrase };
  });
}

/** Text that has the id of each session with a lock on one of these collections. A transaction keeps its locks. */
async function lockHolders({ db, routed }: Server, collections: readonly string[]): Promise<string | undefined> {
  const reply = routed ? undefined : await unlessRefused(db.client.db("admin").command({ lockInfo: 1 }));
  const resources: { resourceId?: string; granted?: { debugInfo?: string }[] }[] | undefined = reply?.lockInfo;
  return resources
    ?.filter(({ resourceId }) => collections.some((name) => resourceId?.endsWith(` ${db.databaseName}.${name}}`)))
    .flatMap(({ granted = [] }) => granted.map(({ debugInfo }) => debugInfo))
    .join();
}
