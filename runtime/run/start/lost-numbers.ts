import type { Client } from "pg";
import { EXIT, FerryError } from "../../common/index.js";
import { keyedBy, type PlanFlow, tagsOf } from "../../plan/index.js";
import { hasTable, withClient } from "../../postgres/index.js";
import { flowsOn, quoteTarget, rolledBack, type Sink } from "../../sink/index.js";
import { lastId, type RunRecord } from "../../store/index.js";

/**
 * Refuses to number a tag anew beside rows that may hold its earlier numbers, as they do after `ferryc clean`. The same
 * record would get a second id. `--append` says that those rows are others.
 */
export async function refuseLostNumbers(
  sink: Sink,
  flows: readonly PlanFlow[],
  { existingRows, kind }: Pick<RunRecord, "existingRows" | "kind">,
): Promise<void> {
  const tags = new Set(flows.flatMap(tagsOf));
  if (tags.size === 0 || kind === "replay" || existingRows === "append") return;
  // An insert is refused anyway if its tables have rows.
  const startsEmpty = (flow: PlanFlow): boolean =>
    flows.includes(flow) && (existingRows === "fresh" || flow.mode === "insert");
  const keeping = flowsOn(sink).filter((flow) => !startsEmpty(flow));
  const check = async (client: Client): Promise<void> => {
    const hasStore = await hasTable(client, "_ferry_id_tags");
    for (const tag of tags) {
      if (hasStore && (await lastId(client, tag)) !== undefined) continue;
      for (const flow of keeping) {
        for (const target of flow.targets.filter((each) => keyedBy(each) === tag)) {
          const name = quoteTarget(sink.database, target);
          if (!(await hasTable(client, name)) || (await client.query(`SELECT FROM ${name} LIMIT 1`)).rowCount === 0)
            continue;
          throw new FerryError({
            code: "F0615",
            exit: EXIT.refused,
            message: `\`${target.table}\` has rows, and _ferry_ids does not say which values of '${tag}' their ids stand for`,
            help: `if \`id_of\` made them, load all that use the tag again with \`--fresh\`; if they are other rows, \`--append\` numbers past them`,
          });
        }
      }
    }
  };
  await withClient(sink.database, (client) => rolledBack(client, sink, () => check(client)));
}
