import { createInterface } from "node:readline/promises";
import { printable, redact } from "../../runtime/common/index.js";
import type { Cli } from "../cli.js";

/** Whether somebody is there to answer. */
export function canAsk(cli: Cli): boolean {
  return process.stdin.isTTY && process.stderr.isTTY && cli.format !== "json";
}

/** Asks at the terminal. Anything but yes is no, as are Ctrl-C and the end of input. */
export async function askYesOrNo(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => terminal.once("close", () => resolve("")));
  const lines = redact(question).split("\n").map(printable);
  const prompt = lines.pop();
  process.stderr.write(lines.map((line) => `${line}\n`).join(""));
  try {
    return /^y(es)?$/i.test(
      (await Promise.race([terminal.question(`${prompt} [y/N] `).catch(() => ""), closed])).trim(),
    );
  } finally {
    terminal.close();
  }
}
