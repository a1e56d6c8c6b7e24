import { createHash } from "node:crypto";
import { pathToFileURL } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import { createMigration } from "../flows/migration.js";
import { createMongoDatabase, mongoUrl } from "../support/mongo.js";
import { postgresUrl } from "../support/postgres.js";

const scans = (length) => Array.from("abcdefghijkl", (letter, _id) => ({ _id, image: letter.repeat(length) }));
const flowFrom = (connection) =>
  `  - {name: scans, from: ${connection}.scans, sink: warehouse, to: {scans: {key: [_id], columns: "*"}}}`;

async function expectLoadedWithinBudget(migration, documents) {
  migration.write({ "peak.mjs": 'process.on("exit", () => console.log(`peak ${process.resourceUsage().maxRSS}`));' });
  const env = { NODE_OPTIONS: `--import ${pathToFileURL(migration.path("peak.mjs")).href}` };
  // Through a shell, since a direct child starts with the peak of this process.
  const { exit, output } = await migration.shell("ferryc run; exit $?", env);
  expect(exit, output).toBe(0);
  expect(Number(/peak (\d+)/.exec(output)?.[1]) / 1024).toBeLessThan(256);
  expect(await migration.rows("SELECT md5(image) FROM scans ORDER BY _id")).toEqual(
    documents.map(({ image }) => createHash("md5").update(image).digest("hex")),
  );
}

describe.skipIf(!postgresUrl)("documents of 15 MB stay within a memory budget of 256 MiB", () => {
  const runtime = "memory_budget: 256MiB";

  test("from a file", async () => {
    const documents = scans(15e6);
    const migration = await createMigration({ files: { scans: documents }, flows: flowFrom("files"), runtime });
    await expectLoadedWithinBudget(migration, documents);
  });

  test.skipIf(!mongoUrl)("from MongoDB", async () => {
    const [mongo, documents] = [await createMongoDatabase(), scans(15e6)];
    onTestFinished(() => mongo.drop());
    for (const document of documents) await mongo.db.collection("scans").insertOne(document);
    const migration = await createMigration({ flows: flowFrom("docs"), runtime });
    const docs = `\n        - {name: docs, type: mongo, url: "${mongo.url}"}`;
    migration.write({ "ferry/connections.yaml": migration.read("ferry/connections.yaml") + docs });
    await expectLoadedWithinBudget(migration, documents);
  });
});
