import type { AnswerColumn, Explanation, ListedMetric, QueryPlan } from "../compiler/models/query/index.js";
import type { Answer } from "../project/index.js";
import type { AnswerValue } from "../runtime/models/index.js";
import type { Paint } from "./paint.js";

// What a spreadsheet takes for the start of a formula, in either width, even after spaces.
const FORMULA = /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/;

const LINE_WIDTH = 100;

function isNumber({ type }: AnswerColumn): boolean {
  return type === "int" || type.startsWith("decimal");
}

/** NULL is an empty field, and empty text `""`. Text that a spreadsheet would run gets a `'` before it. */
export function answerAsCsv({ columns, rows }: Pick<Answer, "columns" | "rows">): string {
  const text = (value: string): string => {
    const inert = FORMULA.test(value) ? `'${value}` : value;
    return inert === "" || /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
  };
  const field = (value: AnswerValue | undefined, column: AnswerColumn): string =>
    typeof value === "string" && !isNumber(column) ? text(value) : String(value ?? "");
  const lines = [
    columns.map(({ name }) => text(name)),
    ...rows.map((row) => columns.map((column) => field(row[column.name], column))),
  ];
  return lines.map((fields) => `${fields.join(",")}\n`).join("");
}

/** Control characters are shown as escapes, so that a value cannot steer the terminal. */
function shown(value: AnswerValue | undefined): string {
  return String(value ?? "∅").replace(
    /\p{Cc}/gu,
    (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`,
  );
}

/** Aligned for reading. */
export function answerAsTable({ columns, rows }: Answer, paint: Paint): string {
  const padded = columns.map((column, index) => {
    const cells = [column.name, ...rows.map((row) => row[column.name])].map(shown);
    const width = cells.reduce((widest, cell) => Math.max(widest, cell.length), 0);
    if (isNumber(column)) return cells.map((cell) => cell.padStart(width));
    return index === columns.length - 1 ? cells : cells.map((cell) => cell.padEnd(width));
  });
  const line = (index: number): string => padded.map((cells) => cells[index]).join("  ");
  return `${[paint("bold", line(0)), ...rows.map((_, index) => line(index + 1))].join("\n")}\n`;
}

export function explanationAsText({ explanations, marts, sha256 }: QueryPlan, paint: Paint): string {
  const lines = ({ metric, definition, reasons, inputs }: Explanation): string[] => [
    `${paint("bold", metric)} = ${definition}`,
    ...[...reasons.map((reason) => `- ${reason}`), ...inputs.flatMap(lines)].map((line) => `  ${line}`),
  ];
  const blocks = [...explanations.map(lines), [`marts: ${marts.join(", ")}`, `sql: sha256:${sha256}`]];
  return `${blocks.map((block) => block.join("\n")).join("\n\n")}\n`;
}

/** Metrics that take the same dimensions are listed together, above those. */
export function metricsAsText(metrics: readonly ListedMetric[], paint: Paint): string {
  const blocks = new Map<string, string[]>();
  for (const { name, definition, description, dimensions, needs_one_of: dates } of metrics) {
    const others = dimensions.filter((dimension) => !dates?.includes(dimension));
    const taken = (
      dates ? [...filled("by one of:", dates), ...filled("and also by:", others)] : filled("by:", others)
    ).join("\n");
    const about = description ? `  ${paint("dim", shown(description.trim().replace(/\s+/g, " ")))}` : "";
    blocks.set(taken, [...(blocks.get(taken) ?? []), `${paint("bold", shown(name))} = ${shown(definition)}${about}`]);
  }
  return [...blocks].map(([taken, lines]) => `${lines.join("\n")}\n${taken}\n`).join("\n");
}

/** A labelled list, on as few lines as it fits. */
function filled(label: string, names: readonly string[]): string[] {
  const lines: string[] = [];
  let line = `  ${label}`;
  for (const [at, name] of names.entries()) {
    if (at > 0 && line.length + name.length + 2 > LINE_WIDTH) {
      lines.push(line);
      line = "   ";
    }
    line += ` ${shown(name)}${at < names.length - 1 ? "," : ""}`;
  }
  return names.length > 0 ? [...lines, line] : [];
}

/** A row for each metric and each of its dimensions. */
export function metricsAsCsv(metrics: readonly ListedMetric[]): string {
  return answerAsCsv({
    columns: ["metric", "dimension"].map((name) => ({ name, kind: "dimension", type: "string" })),
    rows: metrics.flatMap(({ name, dimensions }) => dimensions.map((dimension) => ({ metric: name, dimension }))),
  });
}
