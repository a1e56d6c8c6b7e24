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

const ERASE_REST_OF_LINE = "\x1b[K";
const ERASE_BELOW = "\x1b[J";
const WIDE = /[\u1100-\u115f\u2e80-\ud7a3\uf900-\ufaff\ufe30-\uff60\u{10000}-\u{10ffff}\p{Emoji_Presentation}]/u;

/** Stderr as a screen. Undefined if it is no terminal, or progress is not to be shown. */
export function openScreen(cli: Cli): Screen | undefined {
  const { stderr } = process;
  if (!stderr.isTTY || process.env.TERM === "dumb" || cli.quiet || cli.format === "json") return undefined;
  const height = (): number => Math.max(1, (stderr.rows || 24) - 2);
  let drawn: readonly string[] = [];

  // It neither hides the cursor nor turns wrapping off, which a kill would leave so.
  function draw(rows: readonly Row[]): void {
    const lines = rows.slice(0, height()).map(({ text, style }) => {
      const cut = cutToWidth(text, (stderr.columns || 80) - 1);
      return `${style ? cli.paintStderr(style, cut) : cut}${ERASE_REST_OF_LINE}\n`;
    });
    if (lines.join("") === drawn.join("")) return;
    const toTop = drawn.length > 0 ? `\r\x1b[${drawn.length}A` : "\r";
    stderr.write(toTop + lines.join("") + ERASE_BELOW);
    drawn = lines;
  }
  return { height, draw, clear: () => draw([]) };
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
