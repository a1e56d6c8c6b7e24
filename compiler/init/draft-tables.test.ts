import { expect, test } from "vitest";
import { draftTables } from "./draft-tables.js";

test("a default that looks like a secret is kept and pointed out, without its value", () => {
  const texts = { api_token: "hunter2hunter2", feed: "https://app:hunter2@example.com/", token_type: "Bearer" };
  const table = {
    name: "hooks",
    entity: "hooks",
    schema: { key: [], fields: Object.keys(texts).map((name) => ({ name, type: { kind: "utf8" }, nullable: true })) },
    defaults: Object.entries(texts).map(([column, text]) => ({ column, value: { kind: "text", text } })),
    references: [],
    foreignKeys: [],
    indexes: [],
    unique: [],
    identities: [],
  };
  const { flows, remarks } = draftTables({ schema: "", tables: [table], leftBehind: [] });
  const reason = "it may hold a secret, so read it before you commit it";
  expect(remarks).toEqual([
    { kind: "default", name: "hooks.api_token", reason },
    { kind: "default", name: "hooks.feed", reason },
  ]);
  expect(flows[0].targets[0].columns.map(({ more }) => more.default)).toEqual(
    Object.values(texts).map((text) => `'${text}'`),
  );
});
