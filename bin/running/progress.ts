import { printable, redact } from "../../runtime/common/index.js";
import type { RunEvent } from "../../runtime/results/index.js";
import type { Cli } from "../cli.js";
import { FlowPace } from "./flow-pace.js";
import { openScreen } from "./screen.js";

export const REDRAW_MS = 200;
const PLAIN_LINE_MS = 5000;
const LONGEST_NAME = 24;

export const PHASE_WORDS = {
  flows: undefined,
  finalize: "building keys and checking",
  models: "building models",
} as const;

export interface Progress {
  readonly onEvent: (event: RunEvent) => void;
  /** Leaves the terminal as it was. */
  readonly stop: () => void;
}

export const now = (): number => performance.now() / 1000;

/** Shows a run on stderr as it goes: a bar for each running flow on a terminal, and plain lines anywhere else. */
export function showProgress(cli: Cli): Progress {
  const screen = openScreen(cli);
  const running = new Map<string, FlowPace>();
  const timer = setInterval(show, screen ? REDRAW_MS : PLAIN_LINE_MS).unref();

  function show(): void {
    const aligned = alignNames([...running.keys()]);
    if (screen) screen.draw([...running].map(([name, pace]) => ({ text: `${aligned(name)}  ${pace.asBar(now())}` })));
    else for (const [name, pace] of running) cli.note(`${name}: ${pace.inWords(now())}`);
  }

  function line(text: string): void {
    screen?.clear();
    cli.note(text);
    if (screen) show();
  }

  function onEvent(event: RunEvent): void {
    switch (event.kind) {
      case "run-started":
        return line(`${event.resumed ? "continuing" : "starting"} run ${event.run}`);
      case "phase": {
        const words = PHASE_WORDS[event.phase];
        return words && line(words);
      }
      case "notice":
        return line(noticeLine(event.message, cli));
      case "flow-progress": {
        const pace = running.get(event.flow) ?? new FlowPace();
        running.set(event.flow, pace);
        return pace.record(event, now());
      }
      case "flow-ended": {
        const totals = running.get(event.flow)?.totals() ?? [];
        running.delete(event.flow);
        return line(`${event.flow}: ${[event.status, ...totals].join(", ")}`);
      }
    }
  }
  return {
    onEvent,
    stop() {
      clearInterval(timer);
      running.clear();
      screen?.clear();
    },
  };
}

export function noticeLine(message: string, cli: Cli): string {
  return `${cli.paintStderr("yellow", "note")}: ${printable(redact(message))}`;
}

/** Gives each of these names the same width, for a column. A long one stays whole, and is out of line. */
export function alignNames(names: readonly string[]): (name: string) => string {
  const width = Math.min(LONGEST_NAME, Math.max(0, ...names.map((name) => name.length)));
  return (name) => name.padEnd(width);
}
