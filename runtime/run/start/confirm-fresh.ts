import { counted, EXIT, FerryError } from "../../common/index.js";
import type { Preflight } from "../../sink/index.js";

/** Puts a question to the user, and gives whether the answer was yes. */
export type Confirm = (question: string) => Promise<boolean>;

/** Refuses a `--fresh` that would empty rows which this migration never loaded, unless the user agrees to it. */
export async function confirmFresh(
  preflights: ReadonlyMap<string, Pick<Preflight, "databaseName" | "unfamiliarRows">>,
  confirm: Confirm | undefined,
): Promise<void> {
  const lines = [...preflights].flatMap(([sink, { databaseName, unfamiliarRows }]) =>
    unfamiliarRows.map(
      ({ table, rows }) =>
        `  - ${counted(rows, "row")} of \`${table}\`, in the database \`${databaseName}\` (\`${sink}\`)`,
    ),
  );
  if (lines.length === 0) return;
  const message = [
    "--fresh would empty tables that held rows before this migration loaded them, or that a cutover has given to the application:",
    ...lines,
  ].join("\n");
  if (await confirm?.(`${message}\nDelete them?`)) return;
  throw new FerryError({
    code: "F0614",
    exit: EXIT.refused,
    message: confirm ? "--fresh was not confirmed, and nothing was changed" : message,
    help: "check that the sink is the database you mean; to delete the rows without being asked, add `--yes`",
  });
}
