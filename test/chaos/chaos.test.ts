import fc from "fast-check";
import { MongoClient } from "mongodb";
import pg from "pg";
import { describe, expect, inject, onTestFinished, test } from "vitest";
import { createProject } from "../support/project.js";
import { startMongo } from "../support/servers/mongo.js";
import { mongoFolder, postgresFolder, skipsWithout } from "../support/servers/programs.js";
import { startPostgres } from "../support/servers/postgres.js";
import { startRelay } from "./relay.js";
import { CONTENTS, configFiles, EXPECTED_COUNTS, SINK, SOURCE, TICKETS } from "./scenario.js";

const FAULTS = Number(process.env.FERRYC_CHAOS_FAULTS ?? (process.env.MODE === "chaos" ? 210 : 6));
const SEED = Number(process.env.FERRYC_CHAOS_SEED ?? 1);
// A long test goes faster with two sets of servers, since each waits for its restarts.
const WORLDS = FAULTS < 50 ? 1 : 2;
const MOST_PER_MIGRATION = 8;
const STATES = ["{backend: postgres, connection: warehouse}", "{backend: file}"];

/** In turn, so that the shortest run meets each kind. */
const KINDS = [
  "kill",
  "cut",
  "crash Postgres",
  "lose answer",
  "restart MongoDB",
  "terminate",
  "kill",
  "lose answer",
  "kill",
  "interrupt",
];

async function query(url, statements) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  const rows = [];
  try {
    for (const text of statements) rows.push(...((await client.query({ text, rowMode: "array" })).rows ?? []).flat());
    return rows;
  } finally {
    await client.end();
  }
}

async function startWorld() {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.stop());
  const mongo = await startMongo({ args: ["--wiredTigerCacheSizeGB", "0.25"] });
  onTestFinished(() => mongo.stop());
  await query(`${postgres.url}/postgres`, [SOURCE, "CREATE DATABASE warehouse"]);
  const client = await MongoClient.connect(mongo.url);
  await client.db("chaos").collection("tickets").insertMany(TICKETS);
  await client.close();

  const world = { postgres, mongo, onPacket: (_connection) => {}, relay: undefined, projects: [] };
  world.relay = await startRelay(postgres.port, (connection) => world.onPacket(connection));
  onTestFinished(world.relay.close);
  const relayed = (database) => `postgres://postgres@127.0.0.1:${world.relay.port}/${database}?sslmode=disable`;
  const env = { APP_URL: relayed("postgres"), WAREHOUSE_URL: relayed("warehouse"), DOCS_URL: mongo.url };
  for (const state of STATES) {
    const project = createProject(configFiles(state), env);
    expect(await project.ferryc("compile")).toMatchObject({ exit: 0 });
    world.projects.push(project);
  }
  return world;
}

function inflict({ postgres, mongo, relay }, kind, child, connection) {
  const others = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'ferryc'";
  const faults = {
    kill: () => child.kill("SIGKILL"),
    interrupt: () => child.kill("SIGINT"),
    cut: relay.cutAll,
    // The server has the statement, which may be a COMMIT.
    "lose answer": connection.loseAnswer,
    terminate: () => query(`${postgres.url}/postgres`, [others]),
    "crash Postgres": () => postgres.crash().then(postgres.start),
    "restart MongoDB": mongo.restart,
  };
  return faults[kind]();
}

/** Migrates into a new sink, inflicting each fault when its `gap` of packets has passed, until the run is done. */
async function migrate(world, project, faults) {
  const sink = `${world.postgres.url}/warehouse`;
  await query(sink, ["DROP SCHEMA public CASCADE; CREATE SCHEMA public", SINK]);
  await project.shell("rm -rf .ferry");
  const struck = [];
  let packets = 0;
  let next = faults[0]?.gap;
  let healing: Promise<unknown> | undefined;
  for (let command = "run"; ; ) {
    const before = struck.length;
    const { child, finished } = project.start(`${command} --plan compiled --format json`);
    world.onPacket = (connection) => {
      packets += 1;
      if (!(packets >= next) || healing || child.killed) return;
      const { kind } = faults[struck.length];
      struck.push(kind);
      next = packets + faults[struck.length]?.gap;
      healing = Promise.resolve(inflict(world, kind, child, connection)).then(() => (healing = undefined));
    };
    const { exit, signal, stdout, stderr } = await finished;
    world.onPacket = () => {};
    await healing;
    if (exit === 0) return { struck, packets, report: JSON.parse(stdout), contents: await query(sink, CONTENTS) };

    // Once a run has begun, it gets over anything but a signal unattended. Before that, a dead server is reported.
    const neverBegan = exit === 8 && stderr.includes("has no run");
    const signalled = child.killed && (signal !== null || exit === 130);
    const serverDown = exit === 5 && struck.length > before;
    if (!neverBegan && !signalled && !serverDown) {
      throw new Error(
        `\`${command}\` exited ${exit} after ${struck.join(", ")} of ${JSON.stringify(faults)}\n${stderr}`,
      );
    }
    command = neverBegan ? "run" : "resume";
  }
}

/** Inflicts `count` faults on migrations in a world of its own, and gives their kinds. */
async function storm(count, seed) {
  const world = await startWorld();
  const calm = await migrate(world, world.projects[0], []);
  const countsOf = ({ report }) => Object.fromEntries(report.flows.map(({ name, counts }) => [name, counts]));
  expect(countsOf(calm)).toMatchObject(EXPECTED_COUNTS);

  const struck = [];
  for (let round = 0; struck.length < count; round += 1) {
    const length = Math.min(MOST_PER_MIGRATION, count - struck.length, Math.ceil(count / STATES.length));
    const shares = fc.sample(fc.noBias(fc.nat(1000)), { seed: seed * 100_003 + round, numRuns: length });
    // The first falls anywhere in a run, and the rest close enough together to meet its recovery.
    const faults = shares.map((share, at) => ({
      kind: KINDS[(struck.length + at) % KINDS.length],
      gap: Math.ceil(((share / 1000) * calm.packets) / (at === 0 ? 1 : 3)),
    }));
    const stormy = await migrate(world, world.projects[round % STATES.length], faults);
    expect(stormy.contents, JSON.stringify(faults)).toEqual(calm.contents);
    expect(countsOf(stormy)).toEqual(countsOf(calm));
    struck.push(...stormy.struck);
    if (WORLDS > 1) console.info(`seed ${seed}: survived ${struck.length} of ${count}`);
  }
  return struck;
}

describe.skipIf(skipsWithout(inject("postgresUrl"), postgresFolder(), mongoFolder()))("under faults", () => {
  const timeout = 120_000 + FAULTS * 30_000;
  test(`every table equals that of an undisturbed run (${FAULTS} faults, seed ${SEED})`, { timeout }, async () => {
    const storms = Array.from({ length: WORLDS }, (_, at) => storm(Math.ceil(FAULTS / WORLDS), SEED + at));
    const struck = (await Promise.all(storms)).flat();
    const tally = [...new Set(struck)].map((kind) => `${kind} ${struck.filter((each) => each === kind).length}`);
    console.info(`${struck.length} faults: ${tally.join(", ")}`);
  });
});
