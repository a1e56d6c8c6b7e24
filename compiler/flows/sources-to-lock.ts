import type { Config, EntityConfig } from "../config/index.js";
import { entitiesOf, writtenTables } from "./written-tables.js";

/** The entities that the lock must describe, once each: all that flows read, but for what another flow writes. */
export function sourcesToLock(config: Config): readonly EntityConfig[] {
  const writerOf = writtenTables(config);
  const read = config.flows.flatMap((flow) =>
    entitiesOf(flow).filter((entity) => writerOf(entity)?.flows.includes(flow) ?? true),
  );
  return [...new Map(read.map((entity) => [`${entity.connection}.${entity.entity}`, entity])).values()];
}
