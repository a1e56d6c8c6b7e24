import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

type Collect = (options?: { readonly type: "minor" }) => void;

let collect: Collect | undefined;

/** Frees dead buffers now. Left alone, V8 lets those of huge records pile up to more than a small `memory_budget`. */
export function collectGarbage(): void {
  collector()();
}

/**
 * Frees those that were made since the last call, in a millisecond. A stream that makes many buffers and few objects seldom
 * has that done for it, and V8 then collects the whole heap for every 64 MiB.
 */
export function collectYoungGarbage(): void {
  collector()({ type: "minor" });
}

function collector(): Collect {
  if (!collect) setFlagsFromString("--expose-gc");
  return (collect ??= runInNewContext("gc") as Collect);
}
