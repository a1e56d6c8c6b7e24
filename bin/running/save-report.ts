import { errorMessage } from "../../runtime/postgres/index.js";
import { type Cli, shownPath } from "../cli.js";

/**
 * Calls `write`, and gives its path as a message shows it. The data is where it is whether or not a report can be
 * written, so that failure is only a warning.
 */
export async function saveReport(
  cli: Cli,
  of: "run" | "cutover",
  write: () => Promise<string>,
): Promise<string | undefined> {
  try {
    return shownPath(await write());
  } catch (error) {
    if (!(error instanceof Error && "syscall" in error)) throw error;
    const message = `cannot write the ${of}'s report: ${errorMessage(error)}`;
    cli.report([{ severity: "warning", code: "F0101", message, help: "choose another directory with --work-dir" }]);
    return undefined;
  }
}
