import type { MultiBar, SingleBar } from "cli-progress";
import type { Cli } from "../cli.js";
import type { Style } from "../paint.js";

/** A line of text, with nothing in it that a terminal would obey. */
export interface Row {
  readonly text: string;
  readonly style?: Style;
}

/** The bottom of a terminal, which is redrawn in place. */
export interface Screen {
  /** How many rows fit. */
  height(): number;
  /** Replaces what was drawn. Rows are cut to fit. */
  draw(rows: readonly Row[]): void;
  /** Erases what was drawn, so that something else can be printed. */
  clear(): void;
}

const WIDE = /[\u1100-\u115f\u2e80-\ud7a3\uf900-\ufaff\ufe30-\uff60\u{10000}-\u{10ffff}\p{Emoji_Presentation}]/u;

/** Stderr as a screen. Undefined if it is no terminal, or progress is not to be shown. */
export async function openScreen(cli: Cli): Promise<Screen | undefined> {
  if (!process.stderr.isTTY || process.env.TERM === "dumb" || cli.quiet || cli.format === "json") return undefined;
  const { default: library } = await import("cli-progress");
  let drawn: { readonly all: MultiBar; readonly lines: readonly SingleBar[] } | undefined;

  function open(count: number): typeof drawn {
    // The library neither hides the cursor nor turns wrapping off, which a kill would leave so.
    const all = new library.MultiBar({
      format: (_options, _values, { text }: { text: string }) => text,
      clearOnComplete: true,
      linewrap: true,
      gracefulExit: false,
    });
    return { all, lines: Array.from({ length: count }, () => all.create(1, 0, { text: "" })) };
  }

  const screen: Screen = {
    height: () => Math.max(1, (process.stderr.rows || 24) - 2),
    draw(rows) {
      const shown = rows.slice(0, screen.height());
      if (shown.length !== drawn?.lines.length) screen.clear();
      if (shown.length > 0) drawn ??= open(shown.length);
      for (const [place, { text, style }] of shown.entries()) {
        const cut = cutToWidth(text, (process.stderr.columns || 80) - 1);
        drawn?.lines[place]?.update({ text: style ? cli.paintStderr(style, cut) : cut });
      }
      drawn?.all.update();
    },
    clear() {
      drawn?.all.stop();
      drawn = undefined;
    },
  };
  return screen;
}

/** A row that wrapped would make every redraw creep down the terminal. */
export function cutToWidth(text: string, cells: number): string {
  let [used, fitting] = [0, ""];
  for (const character of text) {
    used += WIDE.test(character) ? 2 : 1;
    if (used > cells) return `${fitting}…`;
    if (used < cells) fitting += character;
  }
  return text;
}
