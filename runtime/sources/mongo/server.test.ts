import { MongoClient } from "mongodb";
import { expect, onTestFinished, test } from "vitest";
import { describePartitions, inputOf } from "../../../test/support/documents.js";
import { startMongo } from "../../../test/support/servers/mongo.js";
import { mongoFolder, skipsWithout } from "../../../test/support/servers/programs.js";
import { openMongoSource } from "./source.js";

test.skipIf(skipsWithout(mongoFolder()))(
  "a user who may only find in one collection reads it, and is refused the rest",
  async () => {
    const server = await startMongo({ args: ["--auth", "--wiredTigerCacheSizeGB", "0.25"] });
    onTestFinished(() => server.stop());
    const urlOf = (user, database) => `mongodb://${user}@127.0.0.1:${server.port}/${database}`;
    const first = new MongoClient(server.url);
    await first
      .db("admin")
      .command({ createUser: "root", pwd: "root", roles: ["root"] })
      .finally(() => first.close());
    const root = new MongoClient(urlOf("root:root", "admin"));
    const shop = root.db("shop");
    for (const name of ["orders", "salaries"])
      await shop.collection(name).insertMany([{ _id: 1 }, { _id: 2 }, { _id: 3 }]);
    const privileges = [{ resource: { db: "shop", collection: "orders" }, actions: ["find"] }];
    await shop.command({ createRole: "orders", privileges, roles: [] });
    await shop.command({ createUser: "clerk", pwd: "p@s/s#", roles: ["orders"] }).finally(() => root.close());

    await expect(openMongoSource("docs", { url: urlOf("clerk:wrong", "shop") })).rejects.toMatchObject({ exit: 5 });
    const source = await openMongoSource("docs", { url: urlOf(`clerk:${encodeURIComponent("p@s/s#")}`, "shop") });
    onTestFinished(() => source.close());
    expect(await source.inspect(inputOf("orders"))).toEqual({
      identity: "shop.orders",
      isVague: true,
      place: `127.0.0.1:${server.port}/shop`,
      distinctKeys: true,
    });
    expect((await describePartitions(source, inputOf("orders"), 2)).map(({ length }) => length)).toEqual([2, 1]);
    await expect(source.inspect(inputOf("salaries"))).rejects.toMatchObject({ exit: 4 });
  },
);
