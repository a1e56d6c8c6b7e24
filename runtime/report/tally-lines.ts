import { counted, grouped } from "../common/index.js";
import type { Counts, Tally } from "../results/index.js";

/** A line for each join, and for each other tally that is not zero. */
export function tallyLines({ tallies = [] }: Pick<Counts, "tallies">): string[] {
  const lines = tallies.flatMap((tally) => {
    const { kind, target, subject, count } = tally;
    const place = target === null ? subject : `${target}.${subject}`;
    switch (kind) {
      case "matched":
      case "unmatched":
      case "untaken":
        return joinLine(tally, tallies);
      case "nulled":
        return count > 0 ? `${place}: ${counted(count, "value")} set to null, since no row has that key` : [];
      case "dropped":
        return count > 0 ? `${place}: ${counted(count, "row")} dropped, since no row has that key` : [];
      case "dropped below":
        return count > 0 ? `${target}: ${counted(count, "row")} dropped with the rows that ${subject} dropped` : [];
      case "let go":
        return count > 0 ? `${place}: ${counted(count, "value")} let go as null` : [];
    }
  });
  return [...new Set(lines)];
}

function joinLine({ target, subject }: Tally, tallies: readonly Tally[]): string {
  const countOf = (kind: Tally["kind"]): number | undefined =>
    tallies.find((each) => each.kind === kind && each.target === target && each.subject === subject)?.count;
  const untaken = countOf("untaken");
  const counts = [
    `${grouped(countOf("matched") ?? 0)} matched`,
    `${grouped(countOf("unmatched") ?? 0)} unmatched`,
    ...(untaken === undefined ? [] : [`${counted(untaken, "joined record")} that nothing took`]),
  ];
  return `join ${subject}${target === null ? "" : ` of ${target}`}: ${counts.join(", ")}`;
}
