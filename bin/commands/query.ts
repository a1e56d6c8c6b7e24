import { join } from "node:path";
import { Option } from "commander";
import { parse } from "lossless-json";
import type { Filters, MetricRequest, Ordering } from "../../compiler/models/query/index.js";
import { count } from "../../compiler/syntax/diagnostics/index.js";
import { readModelInputs } from "../../project/disk/index.js";
import { openMetrics } from "../../project/index.js";
import { EXIT, FerryError } from "../../runtime/common/index.js";
import { shownPath } from "../cli.js";
import { type Command, repeated } from "../command.js";
import { answerAsCsv, answerAsTable, explanationAsText, metricsAsCsv, metricsAsText } from "../format-answer.js";

interface QueryOptions {
  readonly metrics?: readonly string[];
  readonly by?: readonly string[];
  readonly grain?: string;
  readonly where?: readonly string[];
  readonly having?: readonly string[];
  readonly order?: readonly string[];
  readonly limit?: string;
  readonly list?: boolean;
  readonly sql?: boolean;
  readonly explain?: boolean;
}

const FILTER_EXAMPLES = { "--where": '{"channel": "web"}', "--having": '{"revenue": {"$gt": 1000}}' };

/** An `argParser` for a list with commas, which may be given several times. */
function commaList(text: string, earlier: readonly string[] = []): readonly string[] {
  return [...earlier, ...text.split(",").map((item) => item.trim())];
}

export const command: Command<QueryOptions> = {
  options: [
    new Option("--metrics <a,b>", "the metrics to compute").argParser(commaList),
    new Option("--by <d,e>", "the mart columns to group by").argParser(commaList),
    new Option("--grain <period>", "re-bucket the date roles by day, week, month, quarter or year"),
    new Option("--where <json>", 'a filter, such as {"channel": "web", "amount": {"$gt": 10}}').argParser(repeated),
    new Option("--having <json>", 'a filter on the values of metrics, such as {"revenue": {"$gt": 1000}}').argParser(
      repeated,
    ),
    new Option("--order <d:desc>", "the columns to sort by (default: the dimensions, ascending)").argParser(commaList),
    new Option("--limit <n>", "the most rows to give"),
    new Option("--sql", "print the query, without connecting"),
    new Option("--explain", "say how each metric is computed, without connecting"),
    new Option(
      "--list",
      "list the metrics and their dimensions, or the dimensions that --metrics can take together",
    ).conflicts(["by", "grain", "where", "having", "order", "limit", "sql", "explain"]),
  ],
  formats: ["csv"],
  examples: {
    "ferryc query --list": "what can be asked",
    "ferryc query --metrics revenue,buyers --by sold_month": "a row for each month",
    [`ferryc query --metrics revenue --by region --where '{"channel": "web"}' --format csv`]:
      "filtered, for a spreadsheet",
    "ferryc query --metrics revenue_per_visit --by region --explain": "how a metric across two marts is put together",
  },
  async run(cli, options) {
    if (!options.metrics && !options.list) {
      const help = "name them with `--metrics a,b`; `ferryc query --list` shows which there are";
      throw new FerryError({ code: "F0002", exit: EXIT.usage, message: "the query names no metric", help });
    }
    const metrics = openMetrics(cli.configDir, readModelInputs(cli.configDir, cli.modelInputs));
    if (options.list) {
      const listed = metrics.list(options.metrics);
      if (cli.format === "json") cli.data(`${JSON.stringify({ metrics: listed })}\n`);
      else cli.data(cli.format === "csv" ? metricsAsCsv(listed) : metricsAsText(listed, cli.paint));
      if (listed.length === 0) cli.note(noMetrics(join(cli.configDir, "models")));
      return EXIT.done;
    }
    const request = requestOf(options);
    const plan = metrics.plan(request);
    cli.report(plan.warnings.map((message) => ({ severity: "warning", code: "W0401", message })));
    const asJson = cli.format === "json";
    if (options.sql || options.explain) {
      const parts = [options.explain && explanationAsText(plan, cli.paint), options.sql && `${plan.sql};\n`];
      cli.data(asJson ? `${JSON.stringify(plan)}\n` : parts.filter(Boolean).join("\n"));
      return EXIT.done;
    }
    const answer = await metrics.query(request);
    if (asJson) cli.data(`${JSON.stringify(answer)}\n`);
    else cli.data(cli.format === "csv" ? answerAsCsv(answer) : answerAsTable(answer, cli.paint));
    if (cli.format === "text") cli.note(count(answer.rows.length, "row"));
    return EXIT.done;
  },
};

function noMetrics(folder: string): string {
  const [metrics, marts] = ["metrics.yaml", "marts.yaml"].map((file) => shownPath(join(folder, file)));
  return `The project has no metrics that can be asked for.\nDefine one in ${metrics}, and list it under a mart's \`measures\` in ${marts}.`;
}

function requestOf({
  metrics = [],
  by,
  grain,
  where = [],
  having = [],
  order = [],
  limit,
}: QueryOptions): MetricRequest {
  return {
    metrics,
    dimensions: by,
    time_grain: grain,
    filters: parseFilters(where, "--where"),
    having: parseFilters(having, "--having"),
    order_by: order.map(parseOrdering),
    limit: limit === undefined ? undefined : Number(limit),
  };
}

function parseFilters(texts: readonly string[], option: keyof typeof FILTER_EXAMPLES): Filters | undefined {
  const filters = texts.map((text) => parseFilter(text, option));
  return filters.length > 1 ? filters.flat() : filters[0];
}

function parseFilter(text: string, option: keyof typeof FILTER_EXAMPLES): Filters {
  try {
    return parse(text) as Filters;
  } catch (cause) {
    const message = `\`${option}\` is not JSON: ${cause instanceof RangeError ? "it is nested too deeply" : (cause as Error).message}`;
    const help = `put it in single quotes, as in ${option} '${FILTER_EXAMPLES[option]}'`;
    throw new FerryError({ code: "InvalidRequest", exit: EXIT.refused, message, help });
  }
}

function parseOrdering(text: string): Ordering {
  const [field = "", direction, nulls] = text.split(":");
  return { field, direction, nulls: nulls?.replace(/^nulls_/, "") };
}
