import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { Option } from "commander";
import { redactedJson, writePrivateFile } from "../../runtime/common/index.js";
import { cutOverPlan } from "../../runtime/follow/index.js";
import type { CutoverReport, FollowEvent } from "../../runtime/results/index.js";
import type { Command } from "../command.js";
import { currentPlan, planOption } from "../current-plan.js";
import { alreadySwitched, cutoverSummary, switchNow } from "../following/cutover-summary.js";
import { followAtTerminal } from "../following/follow-at-terminal.js";
import { withLocationFlags } from "../location-flags.js";
import { saveReport } from "../running/save-report.js";

const SWITCH_STANDS = "the switch stands; `ferryc cutover` does what is left";

export const command: Command<{ readonly plan?: string; readonly quick?: boolean }> = {
  options: [
    planOption,
    new Option("--quick", "rely on a `ferryc verify` that passed, and validate foreign keys after the switch"),
  ],
  examples: {
    "ferryc cutover": "once the source's writers have stopped: drain, verify every row, and switch",
    "ferryc verify && ferryc cutover --quick": "verify beforehand, so that the application stops for less long",
  },
  async run(cli, { plan, quick }) {
    const loaded = await currentPlan(cli, { plan });
    const report = await followAtTerminal(cli, loaded, { plan }, async (how, display) => {
      let switched = false;
      function onEvent(event: FollowEvent): void {
        how.onEvent(event);
        if (event.kind === "already-switched") announce(alreadySwitched(event.switchedAt, cli.paint));
        if (event.kind === "cutover-step" && event.step === "switched") announce(switchNow(event.reliedOn, cli.paint));
      }
      function announce(text: string): void {
        switched = true;
        // The application waits for this, and tidying up may take long. JSON is one object, at the end.
        if (cli.format !== "json") void display.aside(() => cli.result(withLocationFlags(text, cli, { plan }), {}));
      }
      try {
        return await cutOverPlan(loaded, { quick }, { ...how, onEvent });
      } catch (error) {
        if (switched) onEvent({ kind: "notice", message: SWITCH_STANDS });
        throw error;
      }
    });
    const reportPath = await saveReport(cli, "cutover", () => writeReport(report, cli.workDir));
    cli.note("");
    cli.result(cutoverSummary(report, reportPath, cli.paint), report);
    return report.exit;
  },
};

/** Each attempt has a file of its own, named for the time as a run is. */
async function writeReport(report: CutoverReport, workDir: string): Promise<string> {
  const directory = join(workDir, "cutovers");
  const time = new Date().toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-");
  const path = join(directory, `${time}.json`);
  await mkdir(directory, { recursive: true });
  await writePrivateFile(path, `${redactedJson(report, 2)}\n`);
  return path;
}
