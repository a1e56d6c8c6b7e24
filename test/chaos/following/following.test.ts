import { describe, expect, test } from "vitest";
import { logicalPostgresUrl, replicaSetUrl } from "../../support/follow.js";
import { mongoFolder, postgresFolder, skipsWithout } from "../../support/servers/programs.js";
import { contentsOf, leftOn, sequencesOf } from "./contents.js";
import { createDice } from "./dice.js";
import { FAULTS } from "./faults.js";
import { Migration } from "./migration.js";
import { EXPECTED, NUMBERED, settle } from "./scenario.js";
import { createWorld } from "./world.js";
import { startWriters } from "./writers.js";

const IS_CHAOS = process.env.MODE === "chaos";
const [FULL_COUNT, MOST_PER_MIGRATION] = [300, 64];
const COUNT = Number(process.env.FERRYC_CHAOS_FAULTS ?? (IS_CHAOS ? FULL_COUNT : 4));
const SEED = Number(process.env.FERRYC_CHAOS_SEED ?? 1);

/**
 * Faults strike just after ferryc has sent one of these to Postgres, so they fall on every step on a machine of any speed.
 * The empty text is in any packet.
 */
const CUES = {
  load: [
    "pg_create_logical_replication_slot",
    "INSERT INTO _ferry_followed",
    "START_REPLICATION",
    "_ferry_prepared",
    "FROM STDIN",
    "INSERT INTO _ferry_done",
    "SET loaded",
  ],
  following: [
    "DELETE FROM _ferry_dirty",
    "INSERT INTO _ferry_dirty",
    "UPDATE _ferry_positions",
    "FROM STDIN",
    "COMMIT",
    "",
  ],
  cutover: [
    "pg_logical_emit_message",
    "FROM STDIN",
    "VALIDATE CONSTRAINT",
    "SET cutover",
    "pg_drop_replication_slot",
    "DROP PUBLICATION",
  ],
};
const MOST_GAP = 12;

/** The kinds of fault of one migration, by phase. */
function deal(dice, { count, rereads }) {
  const possible = Object.entries(FAULTS).filter(([, fault]) => IS_CHAOS || !fault.ownServers);
  const deck = (isWanted) =>
    dice.shuffled(
      possible.filter(([, fault]) => isWanted(fault)).flatMap(([kind, { share }]) => Array(share).fill(kind)),
    );
  // Only a killed command has to find its place again, so half of the faults of a load and a cutover are kills.
  const halfKills = (length) => {
    const others = deck((fault) => !fault.rereads && !fault.writes);
    return dice.shuffled(others.slice(0, length).map((kind, nth) => (nth % 2 === 0 ? "kill" : kind)));
  };
  const few = Math.ceil(count / 8);
  const [load, cutover] = [halfKills(Math.min(few, 6)), halfKills(Math.min(few, 5))];
  const first = rereads ? deck((fault) => fault.rereads) : [];
  const rest = deck((fault) => !fault.rereads).slice(
    0,
    Math.max(1, count - load.length - cutover.length - first.length),
  );
  return { load, following: [...first, ...rest], cutover };
}

/** Follows the sources into a new sink under faults, cuts over, and gives the migration. */
async function migrate(context, world, { nth, count }) {
  const diceFor = (purpose) => createDice(`${SEED} ${nth} ${purpose}`);
  const dice = diceFor("moments");
  const faults = deal(diceFor("kinds"), { count, rereads: IS_CHAOS && nth % 2 === 0 });
  const sink = await world.newSink({ follows: true, state: nth % 3 === 1 ? "file" : "postgres" });
  const migration = new Migration(world, sink, diceFor("faults"));
  const writers = startWriters(world, diceFor);
  context.onTestFinished(() => (migration.kill(), writers.stop()));
  const gap = () => (dice.oneIn(3) ? 0 : dice.roll(MOST_GAP));
  async function strikeUntil(phase, isOver) {
    const cues = dice.shuffled(CUES[phase]).slice(0, faults[phase].length);
    for (const kind of faults[phase]) await migration.strike(kind, { phase, cues, gap: gap(), isOver });
    await migration.until(`the ${phase} to end`, isOver);
  }

  migration.follow();
  await strikeUntil("load", () => migration.isLoaded());

  for (const kind of faults.following) {
    // Otherwise the next signal would hide a follower that never got over a fault.
    if (FAULTS[kind].whenCaughtUp || dice.oneIn(5)) await migration.caughtUp();
    await migration.strike(kind, { phase: "following", cues: [dice.pick(CUES.following)], gap: gap() });
  }
  await migration.quiet();
  await migration.caughtUp();
  expect(await writers.stop()).toBeGreaterThan(0);

  // In some migrations the cutover has a backlog, and no follower to clear it.
  if (nth % 3 === 2) await migration.stopFollower("SIGKILL");
  await settle(world.app, world.docs);
  migration.beginCutover();
  await strikeUntil("cutover", () => migration.isCutOver());
  return migration;
}

async function expectFreshRun(world, migration) {
  const fresh = await world.newSink({ follows: false, state: migration.sink.state });
  const run = await fresh.start("run --format json").finished;
  expect(run.exit, run.output).toBe(0);

  const [followed, expected] = [await contentsOf(migration.sink), await contentsOf(fresh)];
  expect(followed, migration.describe()).toEqual(expected);
  for (const { source, sink } of EXPECTED)
    expect((await migration.sink.rows(sink)).sort(), sink).toEqual((await world.app.rows(source)).sort());
  expectSameTallies(migration.report, JSON.parse(run.stdout));
  expect(expected.letters).not.toEqual([]);
  expect(await leftOn(world.app)).toEqual([]);

  const sequences = await sequencesOf(migration.sink);
  for (const [column, { next: freshNext }] of await sequencesOf(fresh)) {
    const { next, largest } = sequences.get(column);
    expect(next, column).toBeGreaterThan(largest);
    if (!NUMBERED.includes(column)) expect(next, column).toBeGreaterThanOrEqual(freshNext);
  }
}

function expectSameTallies(cutover, run) {
  // One that follows a cutover which was killed after it had tidied up finds no record of the proof.
  if (cutover.repeated && cutover.equalRows === 0) return;
  const lines = (flow, tallies) =>
    tallies.flatMap(({ kind, target, subject, count }) =>
      count > 0 ? `${flow} ${target} ${subject} ${kind} ${count}` : [],
    );
  expect(cutover.tallies.flatMap(({ flow, tallies }) => lines(flow, tallies)).sort()).toEqual(
    run.flows.flatMap(({ name, counts }) => lines(name, counts.tallies ?? [])).sort(),
  );
}

function tally(struck, field) {
  const names: string[] = struck.map((fault) => fault[field]);
  return [...new Set(names)].map((name) => `${name} ${names.filter((each) => each === name).length}`).join(", ");
}

const needed = IS_CHAOS ? [postgresFolder(), mongoFolder()] : [logicalPostgresUrl, replicaSetUrl];

describe.skipIf(skipsWithout(...needed))("following under random writes and faults", () => {
  const timeout = 240_000 + COUNT * 15_000;
  test(`each cutover equals a fresh run (${COUNT} faults, seed ${SEED})`, { timeout }, async (context) => {
    const world = await createWorld(context, { ownServers: IS_CHAOS, dice: createDice(SEED) });
    const struck = [];
    // A fault is left out when its phase ends first, so a short test may have fewer.
    for (let nth = 0; nth === 0 || (IS_CHAOS && struck.length < COUNT); nth += 1) {
      const migration = await migrate(context, world, { nth, count: Math.min(COUNT, MOST_PER_MIGRATION) });
      await expectFreshRun(world, migration);
      struck.push(...migration.struck);
      if (IS_CHAOS)
        console.info(`seed ${SEED}: migration ${nth + 1} is right, after ${struck.length} of ${COUNT} faults`);
    }
    console.info(`${struck.length} faults: ${tally(struck, "kind")}; by phase: ${tally(struck, "phase")}`);
    if (COUNT < FULL_COUNT) return;
    expect(new Set(struck.map(({ kind }) => kind))).toEqual(new Set(Object.keys(FAULTS)));
    expect(new Set(struck.map(({ phase }) => phase))).toEqual(new Set(Object.keys(CUES)));
  });
});
