import { counted, duration, grouped, printable, redact } from "../../runtime/common/index.js";
import type { FollowedFlowStatus, FollowStatus, SourceStatus } from "../../runtime/results/index.js";
import { alignNames } from "../running/progress.js";
import type { Row } from "../running/screen.js";

/** A queue this old, or a source that was last heard so long ago, is behind. */
const BEHIND_SECONDS = 10;

/** What the process that does a load knows of it, beyond the status. */
export interface Load {
  /** How far each flow is that is being read, as a bar. */
  readonly bars: ReadonlyMap<string, string>;
  /** The flows that have been read to their end. */
  readonly ended: ReadonlySet<string>;
}

const NO_LOAD: Load = { bars: new Map(), ended: new Set() };

/** The totals: `shop: following; lag 2.0s; 212 queued; 3 dead letters`. */
export function headline(
  name: string,
  { phase, running, lagSeconds, flows }: FollowStatus,
  load: Load = NO_LOAD,
): string {
  const total = (of: (flow: FollowedFlowStatus) => number): number => flows.reduce((sum, flow) => sum + of(flow), 0);
  const loaded = total((flow) => Number(flow.state !== "loading" || load.ended.has(flow.name)));
  const paused = total(({ state }) => Number(state === "paused"));
  const parts = [
    running || phase === "switched" ? phase : `stopped while ${phase}`,
    paused > 0 && `${counted(paused, "flow")} paused`,
    loaded < flows.length && `${grouped(loaded)} of ${counted(flows.length, "flow")} loaded`,
    lagSeconds !== undefined && `lag ${duration(lagSeconds)}`,
    `${grouped(total(({ queued }) => queued))} queued`,
    counted(
      total(({ deadLetters }) => deadLetters),
      "dead letter",
    ),
  ];
  return `${name}: ${parts.filter(Boolean).join("; ")}`;
}

/** `captured to 1.0s ago; the slot holds 18 MB`. */
export function sourceWords({ capturedSecondsAgo, retainedBytes, retainedSeconds }: SourceStatus): string {
  const parts = [
    `captured to ${duration(capturedSecondsAgo)} ago`,
    retainedBytes !== undefined && `the slot holds ${size(retainedBytes)}`,
    retainedSeconds !== undefined && `the log reaches back ${duration(retainedSeconds)}`,
  ];
  return parts.filter(Boolean).join("; ");
}

/**
 * A row for each source, and then for each flow. Where they are more than `height`, only the flows that need attention
 * are kept, the most pressing first, and the last row counts the rest.
 */
export function statusRows({ sources, flows }: FollowStatus, height: number = Infinity, load: Load = NO_LOAD): Row[] {
  const room = height - sources.length;
  const pressing = (): FollowedFlowStatus[] =>
    flows
      .filter((flow) => urgency(flow, load) > 0)
      .sort((a, b) => urgency(b, load) - urgency(a, load) || (b.oldestSeconds ?? 0) - (a.oldestSeconds ?? 0));
  const shown = flows.length <= room ? flows : pressing().slice(0, Math.max(0, room - 1));
  const aligned = alignNames([...sources.map(({ connection }) => connection), ...shown.map(({ name }) => name)]);
  const hidden = flows.length - shown.length;
  const rows: Row[] = [
    ...sources.map(
      (source): Row => ({
        text: `${aligned(source.connection)}  ${sourceWords(source)}`,
        style: source.capturedSecondsAgo >= BEHIND_SECONDS ? "yellow" : undefined,
      }),
    ),
    ...shown.map(
      (flow): Row => ({
        text: `${aligned(flow.name)}  ${flowWords(flow, load)}`,
        style: flow.state === "paused" ? "red" : isBehind(flow) ? "yellow" : undefined,
      }),
    ),
    ...(hidden > 0 ? [{ text: `… and ${counted(hidden, "more flow")}`, style: "dim" } as const] : []),
  ];
  return rows.slice(0, Math.max(0, height));
}

/** Zero for a flow that is not worth a row of a crowded screen. */
function urgency(flow: FollowedFlowStatus, { bars }: Load): number {
  const signs = [flow.queued > 0, flow.deadLetters > 0, isBehind(flow), bars.has(flow.name), flow.state === "paused"];
  return signs.lastIndexOf(true) + 1;
}

function isBehind({ state, rereading, oldestSeconds = 0 }: FollowedFlowStatus): boolean {
  return state !== "loading" && (rereading || oldestSeconds >= BEHIND_SECONDS);
}

function flowWords(flow: FollowedFlowStatus, { bars, ended }: Load): string {
  const { name, problem, queued, rereading, oldestSeconds, deadLetters } = flow;
  const state = flow.state === "loading" && ended.has(name) ? "loaded" : flow.state;
  const oldest = oldestSeconds === undefined ? "" : `, oldest ${duration(oldestSeconds)}`;
  const parts = [
    problem && printable(redact(problem.message)),
    bars.get(name),
    state === "waiting" && "reloaded at cutover",
    rereading && "reading every record again",
    `${grouped(queued)} queued${queued > 0 ? oldest : ""}`,
    deadLetters > 0 && counted(deadLetters, "dead letter"),
  ];
  return `${state.padEnd("following".length)}  ${parts.filter(Boolean).join("; ")}`;
}

/** `512 B`, `1.5 kB`, `18 MB`, in the units of Postgres's settings. */
function size(bytes: number): string {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  const amount = bytes / 1024 ** power;
  return `${power > 0 && amount < 9.95 ? amount.toFixed(1) : grouped(amount)} ${units[power]}`;
}
