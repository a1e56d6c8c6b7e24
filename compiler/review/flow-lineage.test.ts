import { expect, test } from "vitest";
import { guildPlan } from "../../test/support/guild-plan.js";
import { flowLineage } from "./flow-lineage.js";

const { edges } = flowLineage(guildPlan().flows);

test.each([
  [
    "desk.loans.price",
    ["days", "rate"].map((name) => `docs.loans.${name} ($price; $price = $weeks * rate; $weeks = days / 7)`),
  ],
  ["takings.price", ["warehouse.desk.loans.price (direct)"]],
  ["members.fees", ['docs.tools."owner-id" (sum(owned.fee))', "docs.tools.fee (sum(owned.fee))"]],
  [
    "members.mentor_id",
    ["docs.members.mentor (id_of('member', mentor))", "warehouse.members.id (on_missing: set_null)"],
  ],
  [
    "items",
    [
      "docs.loans.days (where)",
      "docs.loans.items[*].code (join)",
      "docs.tools.code (join)",
      "warehouse.members.id (on_missing: drop_row)",
    ],
  ],
  ["stamps", []],
  ["people.name", ["docs.members.name (direct, in flow members)", "docs.guests.name (trim(name), in flow visitors)"]],
  ["people.kind", ["flow:members ('member')", "flow:visitors ('guest')"]],
])("what leads to %s", (node, expected) => {
  const into = edges.filter(({ to }) => to === `warehouse.${node}`);
  expect(into.map(({ from, label }) => `${from} (${label})`)).toEqual(expected);
});
