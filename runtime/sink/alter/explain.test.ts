import { expect, test } from "vitest";
import { explain, printAction } from "./explain.js";

test("an action is printed as its SQL and its reason, which no name can break out of", () => {
  const table = { name: 'odd"\nname', relationName: 'odd"\nname', kind: "table" };
  const key = { name: "up", definition: "FOREIGN KEY (n) REFERENCES other(id)", comment: "it's needed" };
  const action = { kind: "drop foreign key", table, key };
  expect(printAction(action).split("\n")).toEqual([
    'ALTER TABLE "odd""',
    'name" DROP CONSTRAINT "up"',
    '-- ferryc: drop the foreign key up of odd" name for the load, so that rows may come in any order',
  ]);
  expect(explain({ ...action, table: { ...table, name: "t", relationName: "t" } }).undo.statement).toBe(
    `ALTER TABLE "t" ADD CONSTRAINT "up" ${key.definition} NOT VALID; COMMENT ON CONSTRAINT "up" ON "t" IS 'it''s needed'`,
  );
});
