import { type Code, isCompound, oneLine, pushReversed } from "./code.js";
import { type Sql, trusted } from "./sql.js";

const WIDTH = 124;
const INDENT = "  ";
/** Deeper code ends a line only where it must, and is indented no further, so that the text grows in step with it. */
const MAX_DEPTH = 30;

/** Stands among what is waiting where an indented part ends. */
const END_OF_INDENT: Code = { kind: "indent", parts: [], text: trusted(""), length: 0, helpers: [] };

/** Breaks the outermost groups first, until each line fits or has no break left: Wadler's "prettier printer". */
export function layOut(whole: Code): Sql {
  const pieces: string[] = [];
  let used = 0;
  let depth = 0;
  // Only a broken group is opened onto this, so every break that is found here may be taken.
  const waiting = [whole];
  for (let code = waiting.pop(); code !== undefined; code = waiting.pop()) {
    if (code === END_OF_INDENT) {
      depth -= 1;
    } else if (typeof code === "string" || code.kind === "column") {
      pieces.push(oneLine(code));
      used += code.length;
    } else if (code.kind === "sequence") {
      pushReversed(waiting, code.parts);
    } else if (code.kind === "indent") {
      depth += 1;
      waiting.push(END_OF_INDENT);
      pushReversed(waiting, code.parts);
    } else if (code.kind === "break" && (depth <= MAX_DEPTH || code.length === Infinity)) {
      const indentation = INDENT.repeat(Math.min(depth, MAX_DEPTH));
      pieces.push("\n", indentation);
      used = indentation.length;
    } else if (code.kind === "group" && !reachesBreak(waiting, WIDTH - used - code.length)) {
      pushReversed(waiting, code.parts);
    } else {
      pieces.push(oneLine(code));
      used += code.length;
    }
  }
  return trusted(pieces.join(""));
}

/** Whether there is `room` for what is waiting, as far as the next place where a line may end. */
function reachesBreak(waiting: readonly Code[], room: number): boolean {
  let left = room;
  let taken = 0;
  const opened: Code[] = [];
  while (left >= 0) {
    const code = opened.pop() ?? waiting.at(-(taken += 1));
    if (code === undefined) return true;
    if (isCompound(code)) pushReversed(opened, code.parts);
    else if (typeof code !== "string" && code.kind === "break") return true;
    else left -= code.length;
  }
  return false;
}
