import { type Diagnostic, error } from "../../syntax/diagnostics/index.js";
import type { Flow } from "../ir/index.js";
import { expressionsOf } from "./expressions.js";
import { workedOutIn } from "./worked-out.js";

/** Refuses a tag of `id_of` that is used on two sinks, since each sink keeps numbers of its own. */
export function checkIdTags(flows: readonly Flow[]): readonly Diagnostic[] {
  if (new Set(flows.map(({ config }) => config.sink.value)).size < 2) return [];
  const sinks = new Map<string, string>();
  return flows.flatMap((flow) => {
    const sink = flow.config.sink.value;
    return expressionsOf(flow).flatMap(({ value, place }) =>
      workedOutIn([value]).flatMap(({ kind, detail: tag }) => {
        if (kind !== "id") return [];
        const first = sinks.get(tag) ?? sink;
        sinks.set(tag, first);
        const message = `the tag '${tag}' is also numbered on \`${first}\`, and each sink gives numbers of its own`;
        return first === sink
          ? []
          : error("F0112", place, message, "write to one connection, with `schema:` on the targets; or use `uuid_of`");
      }),
    );
  });
}
