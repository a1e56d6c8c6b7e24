import { setTimeout as sleep } from "node:timers/promises";
import { MongoClient } from "mongodb";
import { startMongo } from "./mongo.js";

const ELECTION_LIMIT_MS = 90_000;
/** An election then takes a second or two, and not ten. */
const QUICK_ELECTIONS = { electionTimeoutMillis: 2000, heartbeatIntervalMillis: 500 };
/** Otherwise a member that is told to stop first waits 15 seconds for its clients to leave. */
const QUICK_SHUTDOWN = ["--setParameter", "shutdownTimeoutMillisForSignaledShutdown=100"];

/** Runs an administrator's command on one member, whatever its state. */
export async function tellMember({ url }, command) {
  const client = new MongoClient(url, { directConnection: true, serverSelectionTimeoutMS: 2000 });
  return client
    .db("admin")
    .command(command)
    .finally(() => client.close());
}

/**
 * A throwaway replica set on loopback, once it has a primary. Each of its `members` is a server of `startMongo`, and can
 * `crash`, `start` and `restart`. `url` lists them all and names no database; `address` is how `mongos` knows the set.
 */
export async function startReplicaSet({ members: count = 1, name = "rs", args = [] } = {}) {
  const all = ["--replSet", name, "--wiredTigerCacheSizeGB", "0.25", ...QUICK_SHUTDOWN, ...args];
  const started = await Promise.allSettled(Array.from({ length: count }, () => startMongo({ args: all })));
  const members = started.flatMap(({ value }) => value ?? []);
  const hosts = members.map(({ port }) => `127.0.0.1:${port}`);
  const stop = () => Promise.all(members.map((member) => member.stop()));

  async function until(what, attempt) {
    for (const deadline = Date.now() + ELECTION_LIMIT_MS; Date.now() < deadline; await sleep(50)) {
      const result = await attempt().catch(() => undefined);
      if (result) return result;
    }
    throw new Error(`the replica set ${name} did not ${what}`);
  }

  /** The member that takes writes, once there is one. */
  const primary = () =>
    until("elect a primary", () =>
      Promise.any(
        members.map(async (member) =>
          (await tellMember(member, { hello: 1 })).isWritablePrimary ? member : Promise.reject(new Error("secondary")),
        ),
      ),
    );

  /** Has the primary hand over to another member, and gives that one. The set must have several. */
  async function stepDown() {
    const command = { replSetStepDown: 3, secondaryCatchUpPeriodSecs: 2 };
    await until("step down", async () => tellMember(await primary(), command));
    return primary();
  }

  /** Freezes the primary until another member is elected, so that clients hear of the new one before the old one's fall. */
  async function outlastPrimary() {
    const pid = (await primary()).pid();
    process.kill(pid, "SIGSTOP");
    return primary().finally(() => process.kill(pid, "SIGCONT"));
  }

  try {
    for (const { reason } of started) if (reason) throw reason;
    const config = { _id: name, members: hosts.map((host, _id) => ({ _id, host })) };
    await tellMember(members[0], { replSetInitiate: { ...config, ...(count > 1 && { settings: QUICK_ELECTIONS }) } });
    await primary();
  } catch (error) {
    await stop();
    throw error;
  }
  const [url, address] = [`mongodb://${hosts.join()}`, `${name}/${hosts.join()}`];
  return { url, address, members, primary, stepDown, outlastPrimary, stop };
}
