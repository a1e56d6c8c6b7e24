import { templates } from "#generated/templates-report.js";
import { counted, printable } from "../common/index.js";
import type { LoadedPlan, PlanFlow, PlanInput, PlanTarget } from "../plan/index.js";
import { type Box, type Diagram, FEW_BOXES, groupedBy, withFewerRows } from "./diagram.js";
import { drawDiagram, MOST_BOXES } from "./draw-diagram.js";
import { diagramOf, type PlanSchema, referenceLinks, schemaOf, type Table, tableBox } from "./plan-schema.js";

/** With more flows than this, none has a diagram of its own. */
const MOST_FLOWS_DRAWN = 300;

/**
 * A small plan is one diagram. A larger one has an overview of its tables, and each flow has a diagram of its own.
 * Then come the columns of each flow's tables.
 */
export async function planPage(loaded: LoadedPlan): Promise<string> {
  const { name, config_hash, flows, scripts = [], models } = loaded.plan;
  const schema = schemaOf(loaded);
  const whole = diagramOf(schema);
  const isSmall = whole.boxes.length <= FEW_BOXES;
  const diagram = await drawDiagram(isSmall ? withFewerRows(whole, 12) : overview(schema));
  const drawsFlows = !isSmall && flows.length <= MOST_FLOWS_DRAWN;

  const written = groupedBy(
    schema.tables.flatMap((table) => table.writers.map((writer) => ({ ...writer, table }))),
    ({ flow }) => flow.name,
  );
  const loads = groupedBy(schema.loads, ({ flow }) => flow);
  const boxes = new Map(whole.boxes.map((box) => [box.id, box]));
  const anchored = new Set(schema.tables.map(({ id }) => id));
  const views = [];
  for (const [nth, flow] of flows.entries()) {
    const own = written.get(flow.name) ?? [];
    const links = loads.get(flow.name) ?? [];
    // A source's box leads to the first flow that reads it.
    const anchors = [...new Set(links.map(({ from }) => from))].filter((id) => !anchored.has(id));
    for (const id of anchors) anchored.add(id);
    const tables = own.map(({ table }) => table);
    views.push({
      ...flowView(flow),
      id: `f${nth}`,
      anchors,
      diagram: drawsFlows ? await drawDiagram(flowDiagram(tables, links, boxes)) : "",
      tables: own.map(({ table, target }) => tableView(table, flow, target)),
    });
  }
  const references = schema.tables.flatMap((table) => table.references).length;
  return templates["plan.html"]({
    name,
    configHash: config_hash,
    detail: `${counted(flows.length, "flow")}: from ${counted(schema.sources.length, "source")} into ${counted(schema.tables.length, "table")}, with ${counted(references, "reference")}`,
    diagram,
    isSmall,
    drawsFlows,
    most: MOST_BOXES,
    flows: views,
    scripts,
    hasModels: models !== undefined,
  });
}

/** Lines from the sources would bury the references, so each table names its source instead. */
function overview({ tables }: PlanSchema): Diagram {
  const boxes = tables.map((table) => {
    const box = tableBox(table);
    // An entity that is named as its table would only fill the line.
    const sources = new Set(
      table.writers.map(({ flow: { driver } }) => (driver.entity === box.title ? driver.connection : entityOf(driver))),
    );
    return { ...box, subtitle: `from ${[...sources].join(", ")}` };
  });
  return withFewerRows({ boxes, links: tables.flatMap(referenceLinks) }, 0);
}

function flowDiagram(tables: readonly Table[], loads: Diagram["links"], all: ReadonlyMap<string, Box>): Diagram {
  const links = [...loads, ...tables.flatMap(referenceLinks)];
  const own = new Set(tables.map(({ id }) => id));
  const boxes = [...new Set(links.flatMap(({ from, to }) => [from, to]))].map((id): Box => {
    const box = all.get(id)!;
    return box.kind === "source" || own.has(id) ? box : { ...box, kind: "elsewhere", rows: [] };
  });
  return withFewerRows({ boxes, links }, 0);
}

function entityOf({ connection, entity }: PlanInput): string {
  return printable(`${connection}.${entity}`);
}

function flowView({ name, driver, sink, mode, after, joins, lets = [], where }: PlanFlow): object {
  return {
    name,
    source: entityOf(driver),
    sink,
    mode,
    after: after.map(({ flow }) => flow).join(", "),
    clauses: [
      ...joins.map(({ alias, input, cardinality, keys }) => {
        const on = keys.map(({ column, equals }) => `${alias}.${column} = ${equals}`).join(" and ");
        return `join ${cardinality} of ${entityOf(input)} on ${on}`;
      }),
      ...lets.map(({ name, expression }) => `let $${name} = ${expression}`),
      ...where.map(({ expression }) => `where ${expression}`),
    ],
  };
}

function tableView({ id, name, writers, references }: Table, flow: PlanFlow, target: PlanTarget): object {
  const { unnest, parent, distinct, sharedBy, where, indexes, key, columns } = target;
  return {
    id,
    isFirst: writers[0]!.flow === flow,
    name: printable(name),
    facts: [
      ...(unnest === undefined ? [] : [`a row for each of ${unnest}`]),
      ...(parent === undefined ? [] : [`below ${parent}`]),
      ...(distinct ? ["one row for each key"] : []),
      ...(sharedBy ? [`shared by ${sharedBy.join(", ")}`] : []),
      ...where.map(({ expression }) => `where ${expression}`),
      ...indexes.map(({ columns, duplicates }) => `${duplicates ? "unique" : "index"} (${columns.join(", ")})`),
    ]
      .map(printable)
      .join(" · "),
    columns: columns.map(({ name, postgresType, nullable, expression, onMissing }) => ({
      name: printable(name),
      isKey: key.includes(name),
      type: nullable || key.includes(name) ? postgresType : `${postgresType} not null`,
      expression,
      references: references
        .filter(({ columns }) => columns.includes(name))
        .map(({ to }) => ({ id: to.id, name: printable(to.name) })),
      onMissing: onMissing ?? "",
    })),
  };
}
