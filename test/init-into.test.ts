import { expect, onTestFinished, test } from "vitest";
import { createDatabase, postgresUrl } from "./support/postgres.js";
import { createProject } from "./support/project.js";

const TABLES = `
  CREATE TABLE _prisma_migrations (id varchar(36) PRIMARY KEY);
  CREATE TYPE "Rank" AS ENUM ('NOVICE', 'MASTER');
  CREATE TABLE "Keeper" (id serial PRIMARY KEY, rank "Rank" NOT NULL DEFAULT 'NOVICE', "joinedAt" timestamp(3),
    "homeTown" varchar(20), "mentorId" integer REFERENCES "Keeper", password text NOT NULL);
  CREATE TABLE "Licence" ("keeperId" integer PRIMARY KEY REFERENCES "Keeper", number text NOT NULL);
  CREATE TABLE "Hive" (id uuid PRIMARY KEY, "ownerId" integer NOT NULL REFERENCES "Keeper", kilos numeric(5,2),
    warmth real, "seenAt" timestamptz(0));
  CREATE TABLE "HiveFrame" (id serial PRIMARY KEY, "hiveId" uuid NOT NULL REFERENCES "Hive", position integer, cells smallint)`;

const [ADA, BO] = ["a", "b"].map((digit) => ({ $oid: digit.repeat(24) }));
const lines = (...documents) => documents.map((document) => JSON.stringify(document)).join("\n");

test.skipIf(!postgresUrl)("init --into maps documents onto an ORM's tables, and no value is changed", async () => {
  const sink = await createDatabase();
  onTestFinished(() => sink.drop());
  await sink.rows(TABLES);
  const joined_at = { $date: "2026-03-01T09:00:00.125Z" };
  const project = createProject(
    {
      "out/keepers.json": lines(
        { _id: ADA, rank: "master", joined_at, home: { town: "Voss", lane: 4 }, licence: { number: 77 } },
        { _id: BO, mentor: ADA },
      ),
      "out/hives.json": lines(
        {
          _id: 1,
          owner: BO.$oid,
          kilos: 19.99,
          warmth: 34.6,
          seenAt: "2026-03-01T10:00+01:00",
          frames: [{ cells: 9 }],
        },
        { _id: 2, owner: ADA, kilos: 8.125 },
        { _id: 3, owner: ADA, seenAt: "2026-03-01T10:00:00.5Z" },
      ),
      "out/swarms.json": lines({ _id: 1 }),
    },
    { FERRY_SINK_URL: sink.url },
  );

  const init = await project.ferryc(["init", "--from", "out", "--into", sink.url, "--format", "json"]);
  expect(init.exit, init.output).toBe(0);
  const said = JSON.parse(init.stdout);
  expect(said.left_behind.map(({ name }) => name)).toEqual(["keepers.home.lane", "swarms"]);
  expect(said.unused_tables.map(({ name }) => name)).toEqual(["_prisma_migrations"]);
  expect(said.to_fill_in).toEqual([{ name: "Keeper.password" }]);
  expect(init.output + said.files.map((file) => project.read(file)).join()).not.toContain(sink.url);

  const unfilled = await project.ferryc("validate");
  expect(unfilled.exit).toBe(3);
  expect(unfilled.output).toMatch(/keeper\.yaml:\d+:\d+[^]*password: <fill in>[^]*replace `<fill in>`/);
  project.write({ "ferry/flows/keeper.yaml": project.read("ferry/flows/keeper.yaml").replace("<fill in>", `"'!'"`) });

  const run = await project.ferryc("run");
  expect(run.output).toContain("3 read = 1 written + 0 filtered + 2 rejected");
  expect(
    await sink.rows(`
      SELECT own.rank, own."joinedAt"::text, own."homeTown", mentor."homeTown", number FROM "Keeper" AS own
      LEFT JOIN "Keeper" AS mentor ON mentor.id = own."mentorId" LEFT JOIN "Licence" ON "keeperId" = own.id ORDER BY 1;
      SELECT rank, kilos, warmth, "seenAt" = '2026-03-01 09:00Z', position, cells
      FROM "Hive" JOIN "Keeper" ON "Keeper".id = "ownerId" JOIN "HiveFrame" ON "hiveId" = "Hive".id`),
  ).toEqual(["NOVICE|∅|∅|Voss|∅", "MASTER|2026-03-01 09:00:00.125|Voss|∅|77", "NOVICE|19.99|34.6|t|0|9"]);
});
