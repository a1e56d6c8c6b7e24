import type { Plan } from "../../runtime/plan/index.js";
import type { Change } from "./core/index.js";

const PARTS = {
  sequences: "sequence positions",
  largeObjects: "large objects",
  materializedViews: "materialized views",
} as const;

/** What `schema_data` newly brings to the sink, or no longer does. */
export function diffSchemaData(old: Plan | undefined, current: Plan): Change[] {
  const [before, now] = [old?.schemaData, current.schemaData];
  const subject = "schema_data";
  const changes = (Object.keys(PARTS) as (keyof typeof PARTS)[]).flatMap((part): Change | [] => {
    if (!before?.[part] === !now?.[part]) return [];
    return now?.[part]
      ? { class: "ADDITIVE", subject, detail: `now brings ${PARTS[part]}` }
      : { class: "BREAKING", subject, detail: `no longer brings ${PARTS[part]}` };
  });
  if (!before || !now) return changes;
  const gained = now.schemas.filter((schema) => !before.schemas.includes(schema));
  const lost = before.schemas.filter((schema) => !now.schemas.includes(schema));
  if (gained.length > 0) changes.push({ class: "ADDITIVE", subject, detail: `now covers ${gained.join(", ")}` });
  if (lost.length > 0) changes.push({ class: "BREAKING", subject, detail: `no longer covers ${lost.join(", ")}` });
  if (before.source !== now.source || before.sink !== now.sink)
    changes.push({ class: "BREAKING", subject, detail: `now goes from ${now.source} to ${now.sink}` });
  return changes;
}
