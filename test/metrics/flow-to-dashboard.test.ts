import { expect, test } from "vitest";
import { compile } from "../../project/library.js";
import { diffProjects } from "../../compiler/review/diff-projects.js";
import { walk } from "../../compiler/review/core/lineage-graph.js";
import { projectLineage } from "../../compiler/review/project-lineage.js";
import { compileTarget } from "../../compiler/export/index.js";
import { cinemaFiles } from "../support/cinema.js";

/** The cinema, with its `tickets` landed by a flow from the box office's database. */
function landedWith(price, relock = (lock) => lock) {
  const files = cinemaFiles();
  const { connections } = JSON.parse(files["connections.yaml"]);
  const copied = ["id", "venue", "bought_in", "guest", "seat", "booked", "shown_on"].map((name) => [name, name]);
  const to = { tickets: { key: ["id"], columns: { ...Object.fromEntries(copied), price } } };
  return compiled({
    ...files,
    "connections.yaml": JSON.stringify({
      connections: [...connections, { name: "office", type: "postgres", url: "${OFFICE_URL}" }],
    }),
    "sources.lock.yaml": relock(files["sources.lock.yaml"].replace("warehouse.tickets", "office.sales")),
    "flows/sales.yaml": JSON.stringify({ flows: [{ name: "sales", from: "office.sales", sink: "warehouse", to }] }),
  });
}

function compiled(given) {
  const compilation = compile(given);
  expect(compilation.diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
  return { ...compilation, given, read: (path) => compilation.files.get(path) };
}

test("lineage runs from a dashboard back to the source's field", () => {
  expect(walk(projectLineage(landedWith("price")), ["exposure.staffing_review"], "upstream").nodes).toEqual([
    "canonical.ticket_price",
    "exposure.staffing_review",
    "metric.shifts_worked",
    "metric.takings",
    "metric.takings_per_shift",
    "office.sales.price",
    "shift.id",
    "source.shifts.$.id",
    "source.tickets.$.price",
    "ticket.price",
    "warehouse.tickets.price",
  ]);
});

test("a column that a metric only filters by draws no edge", () => {
  expect(walk(projectLineage(landedWith("price")), ["ticket.seat"], "downstream").nodes).toEqual(["ticket.seat"]);
});

test("a change to a flow reaches the dashboard", () => {
  expect(diffProjects(landedWith("price"), landedWith("abs(price)"))).toMatchObject({
    changes: [{ class: "RESTATING", subject: "warehouse.tickets.price" }],
    backfill_scope: { entities: ["ticket"], restates_history: true },
    downstream_impact: expect.not.arrayContaining(["guests"]),
    affected_exposures: ["staffing_review"],
  });
});

test("so does a change to the locked type of a field that it reads", () => {
  const price = { expr: "price", type: "decimal", allow_lossy: true };
  const asFloat = (lock) => lock.replace('"price": "decimal"', '"price": "float64"');
  expect(diffProjects(landedWith(price), landedWith(price, asFloat))).toMatchObject({
    backfill_scope: { entities: ["ticket"], restates_history: true },
    affected_exposures: ["staffing_review"],
  });
});

test("the models read a shared table in another schema, and depend on each of its writers", () => {
  const shared = (price) => {
    const files = { ...landedWith("price").given };
    const [flow] = JSON.parse(files["flows/sales.yaml"]).flows;
    const writer = (name, value) => {
      const { tickets } = flow.to;
      const columns = { ...tickets.columns, price: value };
      return { ...flow, name, to: { tickets: { ...tickets, shared: true, schema: "desk", columns } } };
    };
    files["flows/sales.yaml"] = JSON.stringify({ flows: [writer("door", price), writer("web", "price")] });
    for (const path in files) files[path] = files[path].replace(/("source": ?)"tickets"/, '$1"desk.tickets"');
    return compiled(files);
  };
  const project = shared("price");
  const relation = { schema: "desk", name: "tickets" };
  expect(project.plan.models.sources.filter(({ flow }) => flow)).toMatchObject([
    { relation, flow: "door" },
    { relation, flow: "web" },
  ]);
  expect(walk(projectLineage(project), ["ticket.price"], "upstream").nodes).toContain("warehouse.desk.tickets.price");
  expect(diffProjects(project, shared("abs(price)")).affected_exposures).toEqual(["staffing_review"]);
  const exported = (target) => [...compileTarget(project.models, target).files.values()].join("\n");
  expect(exported("sqlmesh")).toMatch(/FROM "?desk"?\."?tickets\b/);
  expect(exported("dbt")).toMatch(/name: bronze_desk\s+schema: desk[^]*identifier: tickets/);
});
