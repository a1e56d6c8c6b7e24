import type { Client } from "pg";
import type { PlanModelSource } from "../plan/index.js";
import { quoteRelation } from "../postgres/index.js";
import { compareColumns } from "./expected-columns.js";
import { refusal } from "./refusal.js";

/** Refuses a source that is gone, or whose columns are no longer those that the models were compiled for. */
export async function checkSources(client: Client, sources: readonly PlanModelSource[]): Promise<void> {
  for (const { relation, flow, columns } of sources) {
    const { exists, faults } = await compareColumns(client, quoteRelation(relation), columns);
    const name = `\`${relation.schema === undefined ? "" : `${relation.schema}.`}${relation.name}\``;
    if (!exists) {
      throw refusal(
        "sourceMissing",
        `the models read ${name}, which does not exist`,
        flow === undefined ? "create it, or run the project that builds it" : `run the flow \`${flow}\` first`,
      );
    }
    if (faults.length > 0) {
      const help =
        flow === undefined
          ? "run `ferryc discover`, and mend the models if need be"
          : `load it again with \`ferryc run --flow ${flow} --fresh\`; or, if the flow did not create the table, give its column the \`type:\` that the table has`;
      throw refusal("sourceDrifted", `the models' source ${name} has drifted: it ${faults.join(", and ")}`, help);
    }
  }
}
