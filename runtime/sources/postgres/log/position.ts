import type { LogPosition } from "../../../records/index.js";

export interface Position {
  /** A byte's number in the write-ahead log. */
  readonly lsn: bigint;
  /** The id of each entity's table, so that its changes are still found while it goes by another name. */
  readonly tables: ReadonlyMap<string, number>;
}

/** From Postgres's notation, such as `16/B374D848`. */
export function parseLsn(text: string): bigint {
  const [high, low] = text.split("/");
  return (BigInt(`0x${high}`) << 32n) | BigInt(`0x${low}`);
}

export function formatLsn(lsn: bigint): string {
  return `${(lsn >> 32n).toString(16)}/${(lsn & 0xffff_ffffn).toString(16)}`.toUpperCase();
}

export function formatPosition({ lsn, tables }: Position): LogPosition {
  return tables.size === 0 ? formatLsn(lsn) : `${formatLsn(lsn)} ${JSON.stringify([...tables])}`;
}

export function parsePosition(text: LogPosition): Position {
  const [lsn = ""] = text.split(" ", 1);
  return { lsn: parseLsn(lsn), tables: new Map(JSON.parse(text.slice(lsn.length) || "[]") as [string, number][]) };
}
