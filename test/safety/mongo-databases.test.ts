import { describe, expect, onTestFinished, test } from "vitest";
import { createMigration } from "../flows/migration.js";
import { createMongoDatabase, mongoUrl } from "../support/mongo.js";
import { postgresUrl } from "../support/postgres.js";

async function databaseWith(crates) {
  const mongo = await createMongoDatabase();
  onTestFinished(() => mongo.drop());
  await mongo.db.collection("crates").insertMany(crates);
  return mongo;
}

async function migrationFrom(mongo) {
  const migration = await createMigration({
    flows: "  - {name: crates, from: docs.crates, sink: warehouse, to: {crates: {columns: {id: _id, kg: int(kg)}}}}",
  });
  const others = migration.read("ferry/connections.yaml");
  const pointAt = ({ url }) =>
    migration.write({ "ferry/connections.yaml": `${others}\n        - {name: docs, type: mongo, url: "${url}"}` });
  pointAt(mongo);
  return { ...migration, pointAt };
}

describe.skipIf(!postgresUrl || !mongoUrl)("a MongoDB database", () => {
  test("is not replayed in place of another, but is once its collection has been imported again", async () => {
    const loaded = await databaseWith(["1", "heavy", "light"].map((kg, at) => ({ _id: at + 1, kg })));
    const migration = await migrationFrom(loaded);
    await migration.run();

    migration.pointAt(await databaseWith([{ _id: 9, kg: "9" }]));
    expect(await migration.run("replay", 4)).toContain("`docs.crates` is in another database");
    expect(await migration.rejected()).toEqual(["[2]", "[3]"]);

    migration.pointAt(loaded);
    await loaded.db.collection("crates").drop();
    await loaded.db.collection("crates").insertMany(["1", "20"].map((kg, at) => ({ _id: at + 1, kg })));
    await migration.run("replay");
    expect(await migration.rows("TABLE crates ORDER BY id")).toEqual(["1|1", "2|20"]);
    expect(await migration.rejected()).toEqual([]);
  });

  test("closes no letter where its state is lost, or where the letter came from an earlier source", async () => {
    const first = await databaseWith([{ _id: 1, kg: "heavy" }]);
    const migration = await migrationFrom(first);
    await migration.run();

    migration.pointAt(await databaseWith([{ _id: 2, kg: "2" }]));
    expect(await migration.run("replay --work-dir elsewhere", 4)).toContain("is in another database");
    await migration.run("run --append");
    expect(await migration.run("replay")).toContain("nothing shows that this is the source that it came from");
    await migration.run("replay");
    expect(await migration.rejected()).toEqual(["[1]"]);
  });

  test("has its new collection reported by `discover --check`", async () => {
    const mongo = await databaseWith([{ _id: 1, kg: "1" }]);
    const migration = await migrationFrom(mongo);
    await migration.run("discover");
    await migration.run("discover --check");
    await mongo.db.collection("pallets").insertOne({ _id: 1 });
    expect(await migration.run("discover --check", 4)).toContain("new docs.pallets, which no flow reads");
  });
});
