import { stat } from "node:fs/promises";

/** File systems stamp a change with a clock that ticks: in milliseconds on most, and in up to two seconds on some. */
const FINE_TICK_MS = 20;
const COARSE_TICK_MS = 2000;

export interface Stamp {
  /** What any write changes, even one that puts the modification time back. */
  readonly text: string;
  /** For so long yet, a write could leave `text` as it is. */
  readonly tickLeftMs: number;
}

/** Of a file, or of a directory's list of names. */
export async function stampOf(path: string): Promise<Stamp> {
  const { dev, ino, size, mtimeNs, ctimeNs, ctimeMs } = await stat(path, { bigint: true });
  const tick = ctimeMs % 1000n === 0n ? COARSE_TICK_MS : FINE_TICK_MS;
  const tickLeftMs = Math.min(tick, Number(ctimeMs) + tick - Date.now());
  return { text: [dev, ino, size, mtimeNs, ctimeNs].join(" "), tickLeftMs };
}
