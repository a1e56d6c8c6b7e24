import { setTimeout as sleep } from "node:timers/promises";
import { query } from "../../support/follow.js";
import { tellMember } from "../../support/servers/replica-set.js";
import { insertRow, TABLES } from "./scenario.js";
import { APP_NAME } from "./world.js";
import { ignoreOutage, randomTransaction } from "./writers.js";

const STALL_MS = 1500;
const [NO_SUCH_SLOT, SLOT_IS_ACTIVE] = ["42704", "55006"];

/** One fault for each Postgres server. */
const onEither = (verb, fault) =>
  Object.fromEntries(["source", "sink"].map((side) => [`${verb} the ${side}`, fault(side)]));

/**
 * Each kind of fault. `inflict` is given the migration, and the packet that ferryc has just sent.
 *
 * - `share`: how many of a migration's faults are of this kind.
 * - `ownServers`: it cannot be done to the servers that all tests share.
 * - `writes`: it writes to the source, so it cannot strike during a cutover.
 * - `whenCaughtUp`: it waits for a follower that is at work, and not starting or backing off.
 * - `rereads`: records are loaded again, which would hide the harm of earlier faults. So it strikes before them.
 */
export const FAULTS = {
  kill: { share: 7, inflict: (migration) => migration.signal("SIGKILL") },
  interrupt: { share: 3, inflict: (migration) => migration.signal("SIGINT") },
  // The server has the statement, which may be a COMMIT.
  "lose answer": { share: 16, inflict: (_migration, packet) => packet.loseAnswer() },
  ...onEither("cut", (side) => ({ share: 4, inflict: ({ world }) => world.relays[side].cutAll() })),
  terminate: {
    share: 3,
    inflict: ({ world, sink, dice }) =>
      dice.pick([world.app, sink]).rows(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE datname = current_database() AND starts_with(application_name, 'ferry')`),
  },
  ...onEither("restart", (side) => ({
    share: 1,
    ownServers: true,
    inflict: ({ world }) => world.servers[side].restart(),
  })),
  ...onEither("crash", (side) => ({
    share: 1,
    ownServers: true,
    inflict: ({ world: { servers } }) => servers[side].crash().then(servers[side].start),
  })),
  "cut MongoDB": {
    share: 3,
    ownServers: true,
    async inflict({ world, dice }) {
      const data = { failCommands: ["aggregate", "find", "getMore"], closeConnection: true, appName: APP_NAME };
      const command = { configureFailPoint: "failCommand", mode: { times: dice.roll(3) }, data };
      await tellMember(await world.servers.mongo.primary(), command);
    },
  },
  "restart MongoDB": {
    share: 1,
    ownServers: true,
    async inflict({ world: { servers }, dice }) {
      const primary = await servers.mongo.primary();
      await (dice.oneIn(2) ? primary.restart() : primary.crash().then(primary.start));
      await servers.mongo.primary();
    },
  },
  election: { share: 1, ownServers: true, inflict: ({ world }) => world.servers.mongo.stepDown() },
  "stall a commit": {
    share: 2,
    ownServers: true,
    writes: true,
    whenCaughtUp: true,
    // It is in the log, and cannot be read yet. The follower has time to read too soon, and then the next faults strike.
    async inflict({ world: { app }, dice, meanwhile }) {
      let hasEnded = false;
      const committing = query(app.url, `SET synchronous_commit = on; ${randomTransaction(dice)}; COMMIT`);
      const release = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
      meanwhile(committing.catch(ignoreOutage).finally(() => (hasEnded = true)));
      meanwhile(
        sleep(STALL_MS).then(async () => {
          for (; !hasEnded; await sleep(100)) await app.rows(release).catch(ignoreOutage);
        }),
      );
      await sleep(STALL_MS / 2);
    },
  },
  truncate: {
    share: 1,
    writes: true,
    async inflict({ world: { app }, dice }) {
      const [name, table] = dice.pick(Object.entries(TABLES));
      const rows = Array.from({ length: table.first }, () => insertRow(dice, name, table));
      // A writer's open transaction may make it the victim of a deadlock.
      const truncate = () => app.rows(`TRUNCATE ${name}; ${rows.join(";")}`).then(() => true, ignoreOutage);
      while (!(await truncate()));
    },
  },
  "lose the slot": {
    share: 1,
    rereads: true,
    whenCaughtUp: true,
    async inflict(migration) {
      const { app } = migration.world;
      const slots = "FROM pg_replication_slots WHERE database = current_database()";
      const ended = migration.followerEnded();
      while ((await app.rows(`SELECT ${slots}`)).length > 0) {
        await app
          .rows(
            `SELECT pg_terminate_backend(active_pid, 1000) ${slots}; SELECT pg_drop_replication_slot(slot_name) ${slots}`,
          )
          .catch((error) => [NO_SUCH_SLOT, SLOT_IS_ACTIVE].includes(error.code) || Promise.reject(error));
      }
      const { exit, output } = await ended;
      if (exit !== 6 || !output.includes("--resync"))
        throw new Error(`without its slot, it ended with ${exit}:\n${output}`);
      migration.follow("follow --resync");
    },
  },
  "load a flow again": {
    share: 1,
    rereads: true,
    whenCaughtUp: true,
    async inflict(migration) {
      await migration.stopFollower("SIGINT");
      migration.follow(`follow --fresh --flow ${migration.dice.pick(["loans", "books", "profiles", "people"])}`);
    },
  },
};
