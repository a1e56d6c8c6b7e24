import { counted, duration, grouped, printable, utcTime } from "../../runtime/common/index.js";
import { tallyLines } from "../../runtime/report/index.js";
import type { CutoverReport } from "../../runtime/results/index.js";
import type { Paint } from "../paint.js";
import { checkLines, modelLines, paragraphs } from "../running/summary.js";

/** What a cutover prints at the moment when the application may move. */
export function switchNow(reliedOn: string | undefined, paint: Paint): string {
  return [
    `${paint("green", "Switch now.")} The targets are the application's.`,
    ...(reliedOn === undefined ? [] : [`In place of comparing the rows now, --quick ${reliance(reliedOn)}.`]),
    "Revoke the application's write rights on the source, since nothing follows a later write there.",
  ].join("\n");
}

/** What a repeated cutover prints first. */
export function alreadySwitched(switchedAt: string | undefined, paint: Paint): string {
  const when = switchedAt === undefined ? "" : `, at ${utcTime(switchedAt)}`;
  return `${paint("yellow", `Already switched${when}.`)} This cutover copies nothing: it does what is left, and compares the rows.`;
}

/** What a cutover prints when it ends. The verdict comes last, where the eye is. */
export function cutoverSummary(report: CutoverReport, reportPath: string | undefined, paint: Paint): string {
  const ending = [
    ...factLines(report),
    verdict(report, paint),
    ...(reportPath === undefined ? [] : [`Report: ${reportPath}`]),
  ];
  const tallies = (report.repeated ? [] : (report.tallies ?? [])).flatMap((each) => {
    const lines = tallyLines(each).map((line) => `  ${printable(line)}`);
    return lines.length > 0 ? [paint("bold", each.flow), ...lines] : [];
  });
  return paragraphs([tallies, modelLines(report, paint), checkLines(report.checks, paint), ending]);
}

function reliance(reliedOn: string): string {
  return `relied on the verification that passed at ${utcTime(reliedOn)}`;
}

function factLines(report: CutoverReport): string[] {
  const { switched, repeated, reliedOn, equalRows, deadLetters, sequencesMoved, lastWriteAt, cleaned } = report;
  if (!switched) return [];
  if (repeated) return cleaned.length > 0 ? [droppedFrom(cleaned)] : [];
  const foreignKeys = report.checks.filter(({ kind, status }) => kind === "foreign_key" && status === "passed").length;
  const proof = [
    "drained",
    reliedOn === undefined ? `${grouped(equalRows)} equal` : reliance(reliedOn),
    deadLetters > 0 && counted(deadLetters, "dead letter"),
    foreignKeys > 0 && `${counted(foreignKeys, "foreign key")} valid`,
    sequencesMoved > 0 && `${counted(sequencesMoved, "sequence")} moved`,
  ];
  const source = [
    lastWriteAt !== undefined && `no source write since ${utcTime(lastWriteAt)}`,
    cleaned.length > 0 && droppedFrom(cleaned),
  ];
  return [proof, source].map((parts) => parts.filter(Boolean).join("; ")).filter((line) => line !== "");
}

/** It names no publication, since one that another role owns stays. A notice then says so. */
export function droppedFrom(connections: readonly string[]): string {
  return `ferryc's slot is gone from ${connections.join(", ")}`;
}

function verdict({ outcome, switched, repeated, checks, seconds }: CutoverReport, paint: Paint): string {
  if (outcome === "done" && repeated)
    return `${paint("green", "Done.")} The targets still equal the source, and are the application's.`;
  if (outcome === "done") return `${paint("green", "Done.")} The cutover took ${duration(seconds)}.`;
  const failures = checks.filter(({ status }) => status === "failed");
  const failed = paint("red", `${counted(failures.length, "check")} failed`);
  // It cannot tell which side was written, nor where the application is, so it speaks of each case.
  if (repeated && failures.some(({ kind }) => kind === "source" || kind === "schema_data"))
    return [
      `${failed}. The targets differ from the source. Any write to it since the switch was not carried over.`,
      "  If the application has not moved, as after a rehearsal, do not move it: load again with `ferryc follow --fresh`, and then cut over.",
      "  If it has, its own changes are among the differences. Copy any write to the source by hand, and revoke its write rights there.",
    ].join("\n");
  return switched
    ? `${failed} after the switch, which stands. Mend what is listed on the sink.`
    : `${failed}. Do not switch: the migration is still followed, and the application belongs on the source.`;
}
