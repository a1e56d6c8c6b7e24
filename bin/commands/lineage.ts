import { Option } from "commander";
import { type Direction, isWithinNode, nodesOf, walk } from "../../compiler/review/core/index.js";
import { lineageAsMermaid, lineageAsText, projectLineage } from "../../compiler/review/index.js";
import { EXIT, FerryError, mermaidText } from "../../runtime/common/index.js";
import { type Command, positiveInteger } from "../command.js";
import { compileProject } from "../compile-project.js";

export const command: Command<{ readonly direction: Direction; readonly depth?: number }> = {
  arguments: { "<node>": "a column, a source field, a model's node, or a whole table or entity" },
  options: [
    new Option("--direction <way>", "toward sources, toward uses, or both")
      .choices(["upstream", "downstream", "both"])
      .default("upstream"),
    new Option("--depth <n>", "follow at most this many steps").argParser(positiveInteger),
  ],
  formats: ["mermaid"],
  examples: {
    "ferryc lineage warehouse.orders.total_cents": "show the source fields that a column comes from",
    "ferryc lineage shop.orders.total --direction downstream": "show all that uses a field",
    "ferryc lineage warehouse.orders --format mermaid": "draw a table's columns and their sources",
  },
  async run(cli, { direction, depth }, [node = ""]) {
    const graph = projectLineage(await compileProject(cli, { discover: false, planModels: false }));
    const candidates = [...nodesOf(graph)].sort();
    const starts = candidates.filter((candidate) => isWithinNode(candidate, node));
    // What reads a whole object reads each of its fields.
    const wholes = graph.edges.filter(({ from }) => from !== node && isWithinNode(node, from)).map(({ from }) => from);
    if (direction !== "upstream") starts.push(...new Set(wholes));
    if (starts.length === 0) {
      const message = `nothing reads or writes \`${node}\``;
      throw new FerryError({ code: "F0110", exit: EXIT.refused, message, unknown: { name: node, candidates } });
    }
    const lineage = walk(graph, starts, direction, depth);
    const text =
      cli.format === "mermaid" ? lineageAsMermaid(lineage, mermaidText) : lineageAsText(lineage, starts, direction);
    cli.result(text, { node, direction, ...lineage });
    if (lineage.edges.length === 0 && direction !== "both") {
      cli.note(`nothing is ${direction} of it; \`--direction both\` looks the other way too`);
    }
    return EXIT.done;
  },
};
