import type { MultiBar, SingleBar } from "cli-progress";
import { printable, redact } from "../../runtime/common/index.js";
import type { RunEvent } from "../../runtime/results/index.js";
import type { Cli } from "../cli.js";
import { FlowPace } from "./flow-pace.js";

const REDRAW_MS = 200;
const PLAIN_LINE_MS = 5000;
const BAR_CELLS = 20;
const LONGEST_NAME = 24;

const PHASES = { flows: undefined, finalize: "building keys and checking", models: "building models" } as const;

export interface Progress {
  readonly onEvent: (event: RunEvent) => void;
  /** Leaves the terminal as it was. */
  readonly stop: () => void;
}

/** Where progress is drawn. */
interface Display {
  /** A line that stays. */
  line(text: string): void;
  /** The flows that are running now. */
  show(flows: ReadonlyMap<string, FlowPace>): void;
  stop(): void;
}

const now = (): number => performance.now() / 1000;

/** Shows a run on stderr as it goes: a bar for each running flow on a terminal, and plain lines anywhere else. */
export async function showProgress(cli: Cli): Promise<Progress> {
  const live = process.stderr.isTTY && process.env.TERM !== "dumb" && !cli.quiet && cli.format !== "json";
  const display = live ? await bars(cli) : plainLines(cli);
  const running = new Map<string, FlowPace>();
  const timer = setInterval(() => display.show(running), live ? REDRAW_MS : PLAIN_LINE_MS).unref();

  function onEvent(event: RunEvent): void {
    switch (event.kind) {
      case "run-started":
        return display.line(`${event.resumed ? "continuing" : "starting"} run ${event.run}`);
      case "phase": {
        const words = PHASES[event.phase];
        return words && display.line(words);
      }
      case "notice":
        return display.line(`${cli.paintStderr("yellow", "note")}: ${printable(redact(event.message))}`);
      case "flow-progress": {
        const pace = running.get(event.flow) ?? new FlowPace();
        running.set(event.flow, pace);
        return pace.record(event, now());
      }
      case "flow-ended": {
        const totals = running.get(event.flow)?.totals() ?? [];
        running.delete(event.flow);
        if (live) display.show(running);
        return display.line(`${event.flow}: ${[event.status, ...totals].join(", ")}`);
      }
    }
  }
  return {
    onEvent,
    stop() {
      clearInterval(timer);
      display.stop();
    },
  };
}

function plainLines(cli: Cli): Display {
  return {
    line: (text) => cli.note(text),
    show(flows) {
      for (const [name, pace] of flows) {
        const percent = pace.share > 0 ? [`${Math.floor(pace.share * 100)}%`] : [];
        cli.note(`${name}: ${[...percent, ...pace.totals(), ...pace.outlook(now())].join(", ")}`);
      }
    },
    stop() {},
  };
}

async function bars(cli: Cli): Promise<Display> {
  const { default: library } = await import("cli-progress");
  // The library neither hides the cursor nor turns wrapping off, which a kill would leave so. Lines are cut to fit.
  const screen: MultiBar = new library.MultiBar({
    format: (_options, _values, { text }: { text: string }) => text,
    clearOnComplete: true,
    linewrap: true,
    forceRedraw: true,
    gracefulExit: false,
  });
  const drawn: SingleBar[] = [];
  return {
    line(text) {
      if (drawn.length === 0) return cli.note(text);
      screen.log(`${text}\n`);
      screen.update();
    },
    show(flows) {
      const shown = [...flows].slice(0, Math.max(1, process.stderr.rows - 2));
      const width = Math.min(LONGEST_NAME, Math.max(...shown.map(([name]) => name.length)));
      for (const bar of drawn.splice(shown.length)) screen.remove(bar);
      if (shown.length === 0 && screen.isActive) screen.stop();
      for (const [place, [name, pace]] of shown.entries()) {
        const text = barLine(name.slice(0, width).padEnd(width), pace).slice(0, (process.stderr.columns || 80) - 1);
        drawn[place] ??= screen.create(1, 0, { text });
        drawn[place].update({ text });
      }
    },
    stop() {
      if (screen.isActive) screen.stop();
    },
  };
}

function barLine(name: string, pace: FlowPace): string {
  const filled = Math.round(pace.share * BAR_CELLS);
  const percent = `${Math.floor(pace.share * 100)}%`.padStart(3);
  const bar = pace.share > 0 ? [`${"█".repeat(filled).padEnd(BAR_CELLS, "░")} ${percent}`] : [];
  const [read = "", ...rejected] = pace.totals();
  return [name, ...bar, read, ...pace.outlook(now()), ...rejected].join("  ");
}
