import { counted } from "../../common/index.js";
import type { PlanFlow } from "../../plan/index.js";
import type { Check } from "../../results/index.js";
import { verifyFlow } from "../../verify/index.js";
import type { RunContext } from "../../work/index.js";

/**
 * A replay closes the dead letter of a key that the source no longer has. If that key was mended, the record is still there
 * under another, where no replay finds it. So this looks for records that are neither in the targets nor dead letters.
 */
export async function checkGone(
  context: RunContext,
  flow: PlanFlow,
  gone: number,
  snapshots: Readonly<Record<string, string>> | undefined,
): Promise<Check> {
  const doubt = `the source no longer has the key of ${counted(gone, "dead letter")}`;
  context.notify?.(`verifying \`${flow.name}\`, since ${doubt}`);
  const rowsBefore = new Map(flow.mode === "upsert" ? flow.targets.map(({ table }) => [table, Infinity]) : []);
  const { tables, unaccounted } = await verifyFlow(context, flow, { limit: 0, rowsBefore, snapshots });
  // An upsert that was never made leaves the row from before. Other differences are changes to records that were loaded.
  const lacking = tables.flatMap(({ table, missing, different }) => {
    const rows = missing.count + (flow.mode === "upsert" ? different.count : 0);
    return rows > 0 ? `\`${table}\` lacks ${counted(rows, "row")}` : [];
  });
  if (unaccounted.count > 0) lacking.push(`_ferry_dlq lacks ${counted(unaccounted.count, "rejected record")}`);
  const check = { kind: "source", flow: flow.name, name: flow.name } as const;
  if (lacking.length === 0)
    return { ...check, status: "passed", message: `${doubt}, and has no record that was not read` };
  const message = `${doubt}, and ${lacking.join(" and ")}. A record whose key was mended, or that is new, needs \`ferryc run --fresh --flow ${flow.name}\``;
  return { ...check, status: "failed", message };
}
