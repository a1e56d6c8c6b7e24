import { duration, printable, redact, utcTime } from "../../runtime/common/index.js";
import type { CutoverStep, FollowEvent, FollowStatus } from "../../runtime/results/index.js";
import type { Cli } from "../cli.js";
import { type LocationOptions, withLocationFlags } from "../location-flags.js";
import { FlowPace } from "../running/flow-pace.js";
import { alignNames, noticeLine, now, PHASE_WORDS, REDRAW_MS } from "../running/progress.js";
import { openScreen, type Row } from "../running/screen.js";
import { stateChanges } from "./state-changes.js";
import { headline, type Load, sourceWords, statusRows } from "./status-rows.js";

const PLAIN_LINE_MS = 30_000;
/** A status comes every second. One that is much older is not passed off as the present. */
const STALE_SECONDS = 5;

const STEP_WORDS = {
  draining: "draining: applying the changes that are left",
  reloading: "reloading the entities that are not followed",
  verifying: "verifying every row against the source",
  switching: "switching: foreign keys, sequences, and a last look at the source",
  switched: undefined,
  validating: "validating foreign keys",
  tidying: "tidying up",
} as const satisfies Record<CutoverStep, string | undefined>;

export interface FollowDisplay {
  readonly onEvent: (event: FollowEvent) => void;
  /** Keeps the display off the terminal while something else uses it. */
  aside<T>(work: () => T | Promise<T>): Promise<T>;
  /** Leaves the terminal as it was. */
  stop(): void;
}

/**
 * Shows a follower or a cutover on stderr. A terminal gets a board that is redrawn in place. Anywhere else, the totals
 * are printed when the phase changes and at long intervals. Changes of a flow's state are printed in both cases.
 */
export function showFollowing(cli: Cli, name: string, options: LocationOptions): FollowDisplay {
  const screen = openScreen(cli);
  const paces = new Map<string, FlowPace>();
  const ended = new Set<string>();
  let latest: { readonly status: FollowStatus; readonly at: number } | undefined;
  let step: CutoverStep | undefined;
  let isAside = false;
  let isStopped = false;
  const timer = setInterval(screen ? redraw : logTotals, screen ? REDRAW_MS : PLAIN_LINE_MS).unref();

  function load(): Load {
    return { bars: new Map([...paces].map(([flow, pace]) => [flow, pace.asBar(now())])), ended };
  }

  /** Once a cutover has drained, the queue and the lag say nothing more. */
  function shownStatus(): { status: FollowStatus; totals: string; isStale: boolean } | undefined {
    if (!latest || (step !== undefined && step !== "draining")) return undefined;
    const age = now() - latest.at;
    const isStale = age >= STALE_SECONDS;
    const totals = (isStale ? `as of ${duration(age)} ago, ` : "") + headline(name, latest.status, load());
    return { status: latest.status, totals, isStale };
  }

  function redraw(): void {
    if (!screen || isAside || isStopped) return;
    const shown = shownStatus();
    const aligned = alignNames([...paces.keys()]);
    const rows: Row[] = shown
      ? [
          { text: shown.totals, style: shown.isStale ? "yellow" : "bold" },
          ...statusRows(shown.status, screen.height() - 1, load()),
        ]
      : [...load().bars].map(([flow, bar]) => ({ text: `${aligned(flow)}  ${bar}` }));
    screen.draw(rows);
  }

  function logTotals(): void {
    const shown = shownStatus();
    const sources = shown?.status.sources.map((source) => `${source.connection}: ${sourceWords(source)}`) ?? [];
    if (shown) line(`${utcTime(new Date().toISOString())}  ${[shown.totals, ...sources].join(" | ")}`);
    for (const [flow, pace] of paces) line(`${flow}: ${pace.inWords(now())}`);
  }

  function line(text: string): void {
    screen?.clear();
    cli.note(text);
    redraw();
  }

  function notice(message: string): void {
    const located = withLocationFlags(message, cli, options);
    // A slot that is forgotten fills the source's disk, so nothing silences a word about one.
    const mustBeSeen = message.includes("`ferryc follow --abandon") && /\bslots?\b/.test(message);
    if (mustBeSeen && (cli.quiet || cli.format === "json"))
      cli.insist([{ severity: "warning", code: "W0601", message: printable(redact(located)) }]);
    else line(noticeLine(located, cli));
  }

  function onStatus(status: FollowStatus): void {
    const before = latest?.status;
    latest = { status, at: now() };
    if (status.phase === "switched") return;
    for (const change of stateChanges(before, status)) line(change);
    if (!screen && status.phase !== before?.phase) logTotals();
  }

  function onEvent(event: FollowEvent): void {
    switch (event.kind) {
      case "follow-status":
        return onStatus(event.status);
      case "cutover-step": {
        step = event.step;
        const words = STEP_WORDS[step];
        return words && line(words);
      }
      case "already-switched":
        return;
      case "notice":
        return notice(event.message);
      case "run-started":
        ended.clear();
        return line(`${event.resumed ? "continuing" : "starting"} the load, as run ${event.run}`);
      case "phase": {
        const words = PHASE_WORDS[event.phase];
        return words && line(words);
      }
      case "flow-progress": {
        const pace = paces.get(event.flow) ?? new FlowPace();
        paces.set(event.flow, pace);
        return pace.record(event, now());
      }
      case "flow-ended": {
        const totals = paces.get(event.flow)?.totals() ?? [];
        paces.delete(event.flow);
        if (event.status === "done") ended.add(event.flow);
        // A flow is not done until the cutover.
        const outcome = event.status !== "done" ? event.status : step === "verifying" ? "compared" : "loaded";
        return line(`${event.flow}: ${[outcome, ...totals].join(", ")}`);
      }
    }
  }

  return {
    onEvent,
    async aside(work) {
      isAside = true;
      screen?.clear();
      try {
        return await work();
      } finally {
        isAside = false;
      }
    },
    stop() {
      isStopped = true;
      clearInterval(timer);
      screen?.clear();
    },
  };
}
