import {
  currentFingerprints,
  currentPositions,
  flowInputs,
  loggedInputs,
  type Logs,
  onSink,
  openLog,
} from "../changes/index.js";
import { type PlanFlow, sha256 } from "../plan/index.js";
import type { ChangeLog, LogPosition } from "../records/index.js";
import type { Database } from "../sources/index.js";
import { advancePosition, ChangeQueue, forgetSource, recordResync, type StoredPosition } from "../store/index.js";
import { askSource, withRetries } from "../work/index.js";
import { briefly, type Session } from "./session.js";

/** What a sink is called on the sources, as in `LogScope`. It is the same each time that following begins there. */
export async function nameOnSources(session: Session, database: Database): Promise<string> {
  const identity = await briefly(session, () => database.identity());
  return sha256(JSON.stringify([identity, database.schema, session.loaded.plan.name])).slice(-16);
}

/**
 * Has each source that has no position keep its log from now on. What was written there before is unknown, so each flow
 * that reads it has all its records queued, unless it is `beginning` its load. Gives the positions that such a load must
 * read after.
 */
export async function startLogs(
  session: Session,
  logs: Logs,
  beginning: readonly PlanFlow[],
): Promise<Record<string, LogPosition>> {
  const { plan } = session.loaded;
  const stored = await withRetries(session, () => currentPositions(session));
  const inputs = plan.flows.flatMap(loggedInputs);
  const begins = (flow: string): boolean => beginning.some(({ name }) => name === flow);
  const started = new Map<string, LogPosition>();
  const after = new Map<string, LogPosition>();
  for (const [name, log] of logs) {
    const ask = (step: "start" | "extend"): Promise<LogPosition> =>
      withRetries(session, () => askSource(session, name, () => log[step](session.signal)));
    if (!stored.find(({ source }) => source === name)?.position) started.set(name, await ask("start"));
    else if (beginning.flatMap(flowInputs).some(({ planned }) => planned.connection === name))
      after.set(name, await ask("extend"));
  }

  const behind = inputs.filter(({ flow, planned }) => started.has(planned.connection) && !begins(flow));
  const renewed = plan.flows.filter(({ name }) => begins(name) || behind.some(({ flow }) => flow === name));
  if (renewed.length === 0) return {};
  const fingerprintsOf = await withRetries(session, () => currentFingerprints(session, logs, renewed));
  await withRetries(session, () =>
    onSink(session, async (client) => {
      for (const [name, to] of started)
        await advancePosition(client, plan.name, name, { from: null, to, behindMs: 0, writes: 0 });
      for (const flow of renewed)
        await recordResync(client, plan.name, { name: flow.name, fingerprints: fingerprintsOf(flow) });
      // A flow has one set of fingerprints, so all of its inputs are read again with any one.
      await new ChangeQueue(client, plan.name).addWhole(
        inputs.filter(({ flow }) => behind.some((each) => each.flow === flow)),
      );
    }),
  );
  return Object.fromEntries([...started, ...after]);
}

/** Removes what was made on these sources, and then the record of them. Gives those that had a publication. */
export async function removeLogs(
  session: Session,
  sink: string,
  sources: readonly StoredPosition[],
): Promise<string[]> {
  for (const { source, publication } of sources) {
    await withRetries(session, async () => {
      await removeLog(
        session,
        source,
        await openLog(session, source, { sink, inputs: [], publication: publication ?? undefined }),
      );
      await onSink(session, (client) => forgetSource(client, session.loaded.plan.name, source));
    });
  }
  return slotsOf(sources);
}

/** For a sink that has lost its records, as by a reset of its schema. Gives the sources that still had its slot. */
export async function removeUnrecordedLogs(session: Session, sink: string): Promise<string[]> {
  const cleaned: string[] = [];
  for (const publication of session.loaded.plan.follow?.publications ?? []) {
    const source = publication.connection;
    await briefly(session, async () => {
      const log = await openLog(session, source, { sink, inputs: [], publication });
      if ((await askSource(session, source, () => log.retention())).bytes === undefined) return;
      await removeLog(session, source, log);
      cleaned.push(source);
    });
  }
  return cleaned;
}

async function removeLog(session: Session, source: string, log: ChangeLog): Promise<void> {
  for (const left of await askSource(session, source, () => log.remove()))
    session.notify(`left on \`${source}\` for its owner to drop: ${left}`);
}

/** The sources on which following holds back the log. */
export function slotsOf(sources: readonly Pick<StoredPosition, "source" | "publication">[]): string[] {
  return sources.flatMap(({ source, publication }) => (publication ? source : []));
}
