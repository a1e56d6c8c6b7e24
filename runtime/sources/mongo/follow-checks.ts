import { MongoServerError } from "mongodb";
import { duration, EXIT, FerryError } from "../../common/index.js";
import { eventBatches } from "./change-stream.js";
import type { Followed } from "./changes.js";
import { settledTime } from "./cluster-time.js";
import { listCollections } from "./collections.js";
import { isRefusal, isUnauthorized } from "./errors.js";
import { oplogWindow } from "./oplog.js";

const MAJORITY_WAIT_MS = 10_000;
/** A follower that stops in the evening should be able to go on in the morning. */
const SHORT_OPLOG_SECONDS = 12 * 3600;
/** The wire version of MongoDB 6.0. 5.0 logs them too, but not while it is kept compatible with 4.4. */
const LOGS_CAPPED_DELETES = 17;
const MAX_TIME_EXPIRED = 50;
const MAJORITY_NOT_ENABLED = 148;

/** Refuses a server, a role or a collection that cannot be followed. It gives warnings. */
export async function checkFollowable(followed: Followed): Promise<string[]> {
  const wireVersion = await checkServer(followed);
  await checkStream(followed);
  await checkCollections(followed, wireVersion);
  const oplog = await oplogWindow(followed.server);
  if (!oplog || oplog.isWhole || oplog.seconds >= SHORT_OPLOG_SECONDS) return [];
  return [
    `the oplog of \`${followed.name}\` reaches back only ${duration(oplog.seconds)}, so a longer stop needs \`ferryc follow --resync\`; \`replSetResizeOplog\` with \`minRetentionHours\` keeps more`,
  ];
}

/** Gives the server's wire version. */
async function checkServer({ name, server }: Followed): Promise<number> {
  const hello = await server.db.command({ hello: 1 });
  if (!server.routed && hello.setName === undefined) {
    throw refusal(
      "F0425",
      `\`${name}\` is a standalone MongoDB server, and only a replica set or a sharded cluster has a log of changes`,
      "make it a replica set of one node: restart `mongod` with `--replSet rs0`, and run `rs.initiate()` once",
    );
  }
  if (!hello.isWritablePrimary && hello.primary !== undefined && server.db.client.options.directConnection) {
    throw refusal(
      "F0425",
      `\`${name}\` is connected directly to a secondary, and following reads from the primary of the replica set`,
      "remove `directConnection` from the connection's `url`, or name the primary there",
    );
  }
  return hello.maxWireVersion;
}

async function checkStream({ name, server, collections }: Followed): Promise<void> {
  const database = server.db.databaseName;
  try {
    for await (const { reached } of eventBatches(server, {}, "now", new AbortController().signal, 1)) {
      if (reached === undefined) throw notMongoDb(name);
      break;
    }
    for (const collection of collections.slice(0, 1)) await settledTime(server, collection, MAJORITY_WAIT_MS);
  } catch (cause) {
    if (isUnauthorized(cause)) {
      throw refusal(
        "F0426",
        `the user of \`${name}\` may not watch the database \`${database}\`, which takes \`changeStream\` and \`find\` on all of it`,
        `grant it the \`read\` role: db.grantRolesToUser(USER, [{role: "read", db: ${JSON.stringify(database)}}])`,
      );
    }
    if (cause instanceof MongoServerError && [MAJORITY_NOT_ENABLED, MAX_TIME_EXPIRED].includes(Number(cause.code))) {
      throw refusal(
        "F0427",
        `\`${name}\` cannot give reads with the \`majority\` read concern, which following needs: ${cause.message}`,
        "have most of the set's members up and holding data, and none started with `enableMajorityReadConcern: false`",
        cause,
      );
    }
    throw isRefusal(cause) ? notMongoDb(name, cause) : cause;
  }
}

async function checkCollections({ name, server, collections }: Followed, wireVersion: number): Promise<void> {
  const listed = await listCollections(server, collections);
  for (const entity of collections) {
    const collection = listed.get(entity);
    // One that is missing has no fingerprint, and must not keep the others from being followed.
    if (!collection) continue;
    const unlogged = (code: string, what: string): FerryError =>
      refusal(
        code,
        `\`${name}.${entity}\` cannot be followed: it is ${what}`,
        `have it loaded again at cutover, with \`runtime: {follow: {reload: [${name}.${entity}]}}\``,
      );
    if (collection.type !== "collection") {
      throw unlogged("F0428", `${collection.type === "view" ? "a view" : "a time series"}, which has no change stream`);
    }
    if (collection.options?.capped && wireVersion < LOGS_CAPPED_DELETES) {
      throw unlogged(
        "F0429",
        "capped, and before MongoDB 6.0 a change stream may not show the documents that roll off it",
      );
    }
  }
}

/** For a server whose change streams are absent, or lack the cluster times that a barrier needs. */
export function notMongoDb(name: string, cause?: unknown): FerryError {
  return refusal(
    "F0425",
    `\`${name}\` does not have the change streams of a MongoDB replica set${cause instanceof Error ? `: ${cause.message}` : ""}`,
    "imitations such as Amazon DocumentDB and Cosmos DB cannot be followed: stop the writers, and use `ferryc run` without `follow`",
    cause,
  );
}

function refusal(code: string, message: string, help: string, cause?: unknown): FerryError {
  return new FerryError({ code, exit: EXIT.refused, message, help }, { cause });
}
