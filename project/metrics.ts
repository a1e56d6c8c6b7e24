import { resolve } from "node:path";
import { compileFlows } from "../compiler/flows/index.js";
import { schemaOf } from "../compiler/models/core/index.js";
import { bronzeTables, compileModels, type ModelInputs } from "../compiler/models/index.js";
import {
  type ListedMetric,
  listMetrics,
  type MetricRequest,
  planQuery,
  type QueryPlan,
} from "../compiler/models/query/index.js";
import { martTable } from "../compiler/models/resolve/gold/index.js";
import { EXIT, FerryError } from "../runtime/common/index.js";
import { type AnswerValue, fetchAnswer } from "../runtime/models/index.js";
import { Connections, type Environment } from "../runtime/sources/index.js";
import { ConfigError, openProject } from "./disk/index.js";

export interface Answer extends QueryPlan {
  /** By column name. */
  readonly rows: readonly Readonly<Record<string, AnswerValue>>[];
}

/** A project's metrics. Each method throws a `FerryError`, whose code is the refusal's name, for a request it refuses. */
export interface Metrics {
  /** Every metric that can be asked for, with its dimensions; or these, with the dimensions that they can take together. */
  list(together?: readonly string[]): readonly ListedMetric[];
  /** The SQL that answers a request, and the reasons for it. It does not connect. */
  plan(request: MetricRequest): QueryPlan;
  query(request: MetricRequest): Promise<Answer>;
}

export interface OpenMetricsOptions extends ModelInputs {
  readonly env?: Environment;
}

/** Compiles the models of a config directory, without connecting. It throws a `ConfigError` if it cannot. */
export function openMetrics(dir: string, options: OpenMetricsOptions = {}): Metrics {
  const { config, lock, sources, env, dir: directory } = openProject(resolve(dir), { env: options.env });
  if (!config.models.documents)
    throw unconfigured("the project has no models", "declare metrics and marts under ferry/models/");
  // A query reads only the marts, so a source that the lock lacks is taken on trust.
  const { bronze } = bronzeTables(config, lock, compileFlows(config, lock).flows);
  const { project, diagnostics } = compileModels(config.models.documents, config, bronze, options);
  if (!project) throw new ConfigError(diagnostics, sources);

  const plan = (request: MetricRequest): QueryPlan => {
    const planned = planQuery(project, request);
    if (planned.refusal) throw new FerryError({ ...planned.refusal, exit: EXIT.refused });
    return planned.plan;
  };
  return {
    list(together) {
      const { metrics, refusal } = listMetrics(project.gold, together);
      if (refusal) throw new FerryError({ ...refusal, exit: EXIT.refused });
      return metrics;
    },
    plan,
    async query(request) {
      const planned = plan(request);
      if (project.connection === undefined) {
        throw unconfigured(
          "the models have no connection to query",
          "set `models.connection` in ferry.yaml; `--sql` works without one",
        );
      }
      const connections = new Connections(config.connections, { directory, env });
      try {
        const tables = planned.marts
          .filter((mart) => project.documents.marts?.marts.some(({ name }) => name === mart))
          .map((mart) => ({ schema: schemaOf("gold", project.prefix), name: martTable(mart).name }));
        const database = await connections.database(project.connection);
        const values = await fetchAnswer(database, planned.sql, { project: config.name, tables });
        const rows = values.map((row) =>
          Object.fromEntries(planned.columns.map(({ name }, index) => [name, row[index] ?? null])),
        );
        return { ...planned, rows };
      } finally {
        await connections.close();
      }
    },
  };
}

function unconfigured(message: string, help: string): FerryError {
  return new FerryError({ code: "F0107", exit: EXIT.invalidConfig, message, help });
}
