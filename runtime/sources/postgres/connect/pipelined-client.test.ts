import { expect, onTestFinished, test } from "vitest";
import { createDatabase, postgresUrl } from "../../../../test/support/postgres.js";
import { copyAhead, copyIn, sendAhead, transaction } from "../../../postgres/index.js";
import { PipelinedClient } from "./pipelined-client.js";

test.skipIf(!postgresUrl)("nothing commits after a statement that failed unseen, whose error is thrown", async () => {
  const database = await createDatabase();
  onTestFinished(() => database.drop());
  const client = new PipelinedClient({ connectionString: database.url });
  await client.connect();
  onTestFinished(() => client.end());
  await client.query("CREATE TABLE notes (id int)");
  const write = () => client.query("INSERT INTO notes VALUES (1)");
  const copy = () => copyIn(client, "COPY notes FROM STDIN", Buffer.from("2\n"));
  const undo = () => client.query("ROLLBACK TO earlier").catch(() => {});

  for (const next of [async () => {}, write, copy, undo]) {
    const work = async () => {
      await write();
      await client.query("SAVEPOINT earlier");
      await sendAhead(client, "SELECT 1 / 0");
      await next();
    };
    await expect(transaction(client, "public", work)).rejects.toThrow("division by zero");
  }
  // This `BEGIN` opens no transaction, so whatever ran after it would commit.
  for (const next of [write, copy]) {
    client.beginAhead("BEGIN WRONGLY");
    await expect(next()).rejects.toThrow("syntax error");
    await client.query("ROLLBACK");
  }
  expect(await database.rows("SELECT count(*) FROM notes")).toEqual(["0"]);

  // A savepoint does undo a copy that failed unseen.
  await transaction(client, "public", async () => {
    await client.query("SAVEPOINT earlier");
    for (const table of ["notes", "absent"]) {
      await copyAhead(client, `COPY ${table} FROM STDIN`, Buffer.from("three\n"));
      await copyAhead(client, "COPY notes FROM STDIN", Buffer.from("4\n"));
      await expect(write()).rejects.toThrow(table === "notes" ? '"three"' : '"absent"');
      await undo();
    }
    await copyAhead(client, "COPY notes FROM STDIN", Buffer.from("5\n"));
  });
  expect(await database.rows("TABLE notes")).toEqual(["5"]);
});
