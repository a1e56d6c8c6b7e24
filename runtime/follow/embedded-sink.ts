// PGlite cannot be followed into. That is told from the plan alone, since opening one would create it.
import { followRefusal, followSink } from "../changes/index.js";
import type { Plan } from "../plan/index.js";
import { findConnector } from "../sources/index.js";

export function isEmbedded({ connections }: Plan, sink: string): boolean {
  return connections.some(({ name, type }) => name === sink && findConnector(type)?.isEmbedded);
}

export function refuseEmbedded(plan: Plan): void {
  const sink = followSink(plan);
  if (!isEmbedded(plan, sink)) return;
  throw followRefusal(
    `\`${sink}\` is PGlite, whose one connection cannot capture and apply changes at once`,
    "follow into a Postgres server",
  );
}
