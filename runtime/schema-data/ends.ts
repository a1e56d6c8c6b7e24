import type { Client } from "pg";
import type { PlanSchemaData, PlanTarget, Step } from "../plan/index.js";
import { withClient } from "../postgres/index.js";
import { flowsOn, inMaintenance, type Sink, targetsOf } from "../sink/index.js";
import { askSource, type RunContext } from "../work/index.js";

/** Runs `work` in a transaction. */
export type Side = <T>(work: (client: Client) => Promise<T>) => Promise<T>;

/** The two databases between which schema data moves. */
export interface Ends {
  readonly data: PlanSchemaData;
  readonly migration: string;
  /** What the plan's flows write on the sink. */
  readonly targets: readonly PlanTarget[];
  readonly sqlOf: (step: Step) => string;
  readonly onSink: Side;
  /** Gives `work` the source as of one moment. Fixtures that stand in for a source have no such data. */
  readonly withSource: <T>(work: (onSource: Side) => Promise<T>) => Promise<T | undefined>;
}

interface Within {
  /** The sink's transaction, if all is to be done in one. */
  readonly client?: Client;
  /** The snapshots in which the rows were read, by connection. */
  readonly snapshots?: Readonly<Record<string, string>>;
}

/** Undefined unless the plan has schema data for this sink. */
export function endsOf(context: RunContext, sink: Sink, { client, snapshots }: Within = {}): Ends | undefined {
  const { schemaData: data, name: migration } = sink.plan;
  if (data?.sink !== sink.database.name) return undefined;
  const onSink: Side = (work) =>
    client ? work(client) : withClient(sink.database, (own) => inMaintenance(own, sink, () => work(own)));
  const withSource: Ends["withSource"] = async (work) => {
    const query = await askSource(context, data.source, async (source) => source.query?.bind(source));
    if (!query) return undefined;
    const held = snapshots?.[data.source];
    const own = held ? undefined : await askSource(context, data.source, async (source) => source.snapshot?.());
    try {
      return await work((ask) => askSource(context, data.source, () => query(ask, held ?? own?.id)));
    } finally {
      await own?.release();
    }
  };
  const targets = targetsOf(flowsOn(sink));
  return { data, migration, targets, sqlOf: sink.sqlOf, onSink, withSource };
}
