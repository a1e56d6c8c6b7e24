import { isTooLarge } from "../../core/lower/index.js";
import { type Diagnostic, error } from "../../syntax/diagnostics/index.js";
import { type Flow, inputsOf } from "../ir/index.js";
import { expressionsOf } from "./expressions.js";
import { layoutOf } from "./layout.js";

// A row of a binary COPY counts its fields in 15 bits.
const MAX_FIELDS = 32_000;

/** Refuses a flow whose SQL or staging tables would be too large. */
export function checkLimits(flow: Flow): readonly Diagnostic[] {
  const help = "split it into several conditions, or join a lookup table";
  const tooLarge = expressionsOf(flow)
    .filter(({ value }) => isTooLarge(value))
    .map(({ place }) => error("F0112", place, "this expression and its checks would take over 8 MiB of SQL", help));
  if (tooLarge.length > 0) return tooLarge;

  const layout = layoutOf(flow);
  for (const { staging } of [...inputsOf(flow), ...flow.targets.map(({ rows }) => rows)]) {
    const count = layout.columns(staging).filter(({ source }) => source).length;
    if (count <= MAX_FIELDS) continue;
    const message = `reads ${count} fields of \`${staging.label}\`, and a flow reads at most ${MAX_FIELDS}`;
    return [error("F0112", flow.config, message, "split it into two flows")];
  }
  return [];
}
