import type { EntitySchema } from "../../runtime/plan/index.js";

/** An entity's name as its source lists it, which may not be how a flow spells it. */
export function listedName(entity: string, locked: EntitySchema | undefined): string {
  const { schema, name = entity } = locked?.relation ?? {};
  return schema === undefined ? name : `${schema}.${name}`;
}
