import { zoneProblem } from "../../../core/types/index.js";
import type { ChainMapping, FieldMapping, SourcePath, TransformStep } from "../../read/index.js";
import type { Field } from "./entity.js";
import type { Feed } from "./feed.js";
import type { Resolver } from "./resolver.js";

function stepsNamed(mapped: ChainMapping, name: string): TransformStep[] {
  return mapped.transform.filter((step) => step.name === name);
}

/** A zone under one name. */
export function zoneOf(text: string | undefined): string | undefined {
  return text === "Etc/UTC" ? "UTC" : text;
}

function readsInstant(mapped: ChainMapping): boolean {
  return stepsNamed(mapped, "parse_ts").at(-1)?.args[0]?.text === "ISO8601_INSTANT";
}

/** Whether a timestamp field is read from a wall clock, and nothing says whose. */
export function hasUndeclaredZone(mapped: FieldMapping, field: Field, { table, values }: Feed): boolean {
  // The columns of a source that is taken on trust have no known type.
  const isWallClock = (path: SourcePath): boolean => {
    const type = table?.columns.get(path.column);
    if (path.inside.length > 0) return true;
    return type !== undefined && (type.kind === "timestamp" ? type.zone === undefined : type.kind !== "date");
  };
  if (mapped.kind !== "chain") {
    const value = values.get(field.name);
    // A macro's SQL may convert the zone itself, and a recipe has no way to.
    if (field.type.kind !== "timestamp" || value?.kind !== "computed" || "macro" in value.formula) return false;
    return [...value.operands.values()].some(
      ({ path, type }) => (type.kind === "timestamp" || value.type.kind === "utf8") && isWallClock(path),
    );
  }
  if (mapped.zoneIn || stepsNamed(mapped, "to_utc").length > 0) return false;
  if (mapped.transform.length === 0) return field.type.kind === "timestamp" && isWallClock(mapped.from);
  return stepsNamed(mapped, "parse_ts").length > 0 && !readsInstant(mapped);
}

/** `zone_in` and `to_utc` must tell the same story, and shift a value at most once. */
export function checkZones(mapped: ChainMapping, field: Field, resolver: Resolver): void {
  const [shift, again] = stepsNamed(mapped, "to_utc");
  if (shift && readsInstant(mapped)) {
    resolver.refuse(
      "ResolutionError",
      shift,
      "`ISO8601_INSTANT` already gives UTC, which this would shift again",
      "remove `to_utc`",
    );
  } else if (again) {
    resolver.refuse(
      "ResolutionError",
      again,
      "the value is already in UTC, which this would shift again",
      "remove one `to_utc`",
    );
  }
  const { zoneIn } = mapped;
  if (!zoneIn) return;
  const [zone, shifted] = [zoneOf(zoneIn.value), zoneOf(shift?.args[0]?.text)];
  const refuse = (message: string, help?: string): undefined =>
    resolver.refuse("ResolutionError", zoneIn, message, help);
  const problem = zoneProblem(zoneIn.value);
  if (field.type.kind !== "timestamp")
    refuse(`\`${field.name}\` is not a timestamp, so it has no zone`, "remove `zone_in`");
  else if (problem) refuse(problem);
  else if (zone !== "UTC" && readsInstant(mapped))
    refuse("`ISO8601_INSTANT` takes the zone from the text", "remove `zone_in`");
  else if (shift && zone !== shifted)
    refuse(`\`to_utc\` converts from \`${shifted}\`, and not from \`${zone}\``, "make them agree");
  else if (zone !== "UTC" && !shift && stepsNamed(mapped, "step").length === 0) {
    refuse("`zone_in` converts nothing, and a timestamp must end in UTC", `add \`{to_utc: ${zone}}\` to the chain`);
  }
}
