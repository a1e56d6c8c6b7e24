import { BOOL, NAMES, UTF8 } from "../../../core/types/index.js";
import type { Column } from "../../core/index.js";
import type { Entity } from "./entity.js";

export function isMerged(entity: Entity): boolean {
  return entity.mappings.length > 1;
}

/** The fields that are also read straight from the source, to be compared with what their recipe gives. */
export function directFields(entity: Entity): Column[] {
  const direct = entity.mappings.flatMap(({ fields }) =>
    fields.filter((field) => field.kind === "recipe" && field.direct),
  );
  return entity.columns.filter((column) => direct.some(({ name }) => name === column.name));
}

export function directName(field: string): string {
  return `${field}__direct`;
}

/** What a row holds before any rule has looked at it. */
export function rowColumns(entity: Entity): Column[] {
  const twins = directFields(entity).map(({ name, type }) => ({ name: directName(name), type }));
  return [
    ...[...entity.columns, ...twins].sort((a, b) => (a.name < b.name ? -1 : 1)),
    ...entity.ingestion,
    ...(isMerged(entity) ? [{ name: "_source", type: UTF8 }] : []),
  ];
}

/** The columns of `silver.<entity>`, less those that history adds. */
export function tableColumns(entity: Entity): Column[] {
  return [...rowColumns(entity), { name: "_quality_flags", type: NAMES }, { name: "_quality_ok", type: BOOL }];
}

export function keyColumns(entity: Entity): Column[] {
  return entity.key.flatMap((key) => entity.columns.filter(({ name }) => name === key));
}

export function rowIdType(entity: Entity): Column["type"] {
  return entity.ingestion.find(({ name }) => name === "_source_row_id")?.type ?? UTF8;
}
