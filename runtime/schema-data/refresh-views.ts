import type { Client } from "pg";
import { counted } from "../common/index.js";
import type { Check } from "../results/index.js";
import { attempt } from "../sink/index.js";
import type { Ends } from "./ends.js";

interface View {
  readonly name: string;
  readonly filled: boolean;
}

/** Refreshes the sink's materialized views that the source has filled, up to the first that fails. */
export async function refreshViews({ data, sqlOf, onSink, withSource }: Ends): Promise<Check[]> {
  const steps = data.materializedViews;
  if (!steps) return [];
  const list = async (client: Client): Promise<View[]> => (await client.query<View>(sqlOf(steps.list))).rows;
  const ofSource = await withSource((onSource) => onSource(list));
  const wanted = (ofSource?.filter(({ filled }) => filled) ?? (await onSink(list))).map(({ name }) => name);
  const { rows: views } = await onSink((client) =>
    client.query<{ name: string; refresh: string }>(sqlOf(steps.order), [wanted]),
  );
  for (const [index, { name, refresh }] of views.entries()) {
    const objection = await onSink((client) => attempt(client, refresh));
    if (!objection) continue;
    const rest = views.slice(index + 1).map((view) => view.name);
    const left = rest.length > 0 ? `; not refreshed either: ${rest.join(", ")}` : "";
    const message = `this materialized view cannot be refreshed: ${objection.message}${left}`;
    return [{ kind: "schema_data", name, status: "failed", message }];
  }
  const message = `${counted(views.length, "materialized view")} refreshed`;
  return views.length > 0 ? [{ kind: "schema_data", name: "materialized views", status: "passed", message }] : [];
}
