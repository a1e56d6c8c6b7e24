import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { redactedJson, writePrivateFile } from "../common/index.js";
import type { RunReport } from "../results/index.js";
import { dryRunOf } from "./dry-run-report.js";
import { renderHtml } from "./render-html.js";

/**
 * Writes `report.json` and `report.html` under `<workDir>/runs/<id>/`, or for a dry run `<workDir>/dry-run/`, and gives
 * the path of the second.
 */
export async function writeReports(report: RunReport, workDir: string): Promise<string> {
  const directory = dryRunOf(report) ? join(workDir, "dry-run") : join(workDir, "runs", report.run);
  const json = redactedJson(report, 2);
  const page = join(directory, "report.html");
  await mkdir(directory, { recursive: true });
  await writePrivateFile(join(directory, "report.json"), `${json}\n`);
  // From the redacted copy: once escaped as HTML, a secret would no longer be recognised.
  await writePrivateFile(page, renderHtml(JSON.parse(json) as RunReport));
  return page;
}
