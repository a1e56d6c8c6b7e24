import { modelTypeName } from "../../../core/types/index.js";
import { type Diagnostic, suggest } from "../../../syntax/diagnostics/index.js";
import { refuse } from "../../core/index.js";
import type { MartDeclaration, ViaStep } from "../../read/index.js";
import { type Entity, isBuilt, type Silver } from "../silver/index.js";
import { areComparable } from "./fit-value.js";
import type { Join } from "./mart.js";

interface JoinedSoFar {
  readonly mart: MartDeclaration;
  readonly base: Entity;
  readonly joins: readonly Join[];
}

/** A `via` step as a join that gives each base row at most one match. One that would not is refused, and still given. */
export function resolveJoin(
  step: ViaStep,
  { mart, base, joins }: JoinedSoFar,
  silver: Silver,
): { readonly join?: Join; readonly diagnostics: readonly Diagnostic[] } {
  const relationship = silver.relationships.get(step.via.value);
  const [start, entity] = [relationship?.from, relationship?.to].map((end) => end && silver.entities.get(end.value));
  if (!relationship || !start || !entity) {
    const message = `no relationship \`${step.via.value}\` is declared, so nothing says that it keeps one row per \`${base.name}\``;
    const help = suggest(step.via.value, silver.relationships.keys()) ?? "declare it under `relationships`";
    return { diagnostics: [refuse("FanoutRisk", step.via, message, help)] };
  }
  if (!isBuilt(entity)) {
    const message = `\`${relationship.name}\` leads to \`${entity.name}\`, which nothing builds`;
    return { diagnostics: [refuse("GuardrailError", step.via, message, "add a mapping for it")] };
  }
  const from = start === base ? undefined : joins.find((earlier) => earlier.entity === start);
  const join = { step, relationship, from, entity };
  const diagnostics = [...checkColumns(join, start), ...checkHistory(join, mart)];
  if (relationship.cardinality === "one_to_many") {
    const message = `\`${relationship.name}\` is one_to_many: each \`${base.name}\` would be repeated for every \`${entity.name}\`, and counted as often`;
    const help = `make a mart with \`base: ${entity.name}\` for those measures; one query can read both marts`;
    const related = [{ span: relationship.span, label: "declared here" }];
    diagnostics.push({ ...refuse("FanoutRisk", step.via, message, help), related });
  } else if (start !== base && !from) {
    const message = `\`${relationship.name}\` starts at \`${start.name}\`, which is neither the base nor joined yet`;
    diagnostics.push(
      refuse("FanoutRisk", step.via, message, `put a step that reaches \`${start.name}\` before this one`),
    );
  }
  return { join, diagnostics };
}

function checkColumns({ step, relationship, entity }: Join, start: Entity): readonly Diagnostic[] {
  return relationship.via.flatMap(({ from, to }) => {
    const left = start.columns.find((column) => column.name === from.value);
    const right = entity.columns.find((column) => column.name === to.value);
    const [leftName, rightName] = [`\`${start.name}.${from.value}\``, `\`${entity.name}.${to.value}\``];
    if (!left || !right) {
      const message = `\`${relationship.name}\` joins on ${left ? rightName : leftName}, which no mapping supplies`;
      return [refuse("GuardrailError", step.via, message, "map the field")];
    }
    if (areComparable(left.type, right.type)) return [];
    const message = `${leftName} is ${modelTypeName(left.type)} and ${rightName} is ${modelTypeName(right.type)}`;
    return [refuse("GuardrailError", step.via, message, "give the two ends of the relationship one type")];
  });
}

function checkHistory({ step, entity }: Join, mart: MartDeclaration): readonly Diagnostic[] {
  const { asOf, current } = step;
  const fanout = (message: string, help: string): Diagnostic[] => [refuse("HistoricalFanout", step, message, help)];
  if (entity.scd !== "type2") {
    if (!asOf && !current) return [];
    const help = `remove \`${asOf ? "as_of" : "reading"}\`, or give the entity \`scd: type2\``;
    return fanout(`\`${entity.name}\` keeps no history to choose a version from`, help);
  }
  if (asOf && current) return fanout("`as_of` and `reading` each choose a version", "keep one, or write two steps");
  if (asOf) return [];
  if (current) return checkCurrentIsRebuilt(mart);
  const help = "add `as_of: <date column>` for the version at that time, or `reading: current` for today's";
  return fanout(`\`${entity.name}\` has a row for each version, and the join would match them all`, help);
}

/** A row that an incremental run leaves alone would go on showing what was current once. */
export function checkCurrentIsRebuilt(mart: MartDeclaration): readonly Diagnostic[] {
  if (mart.materialization === "full") return [];
  const message = `\`reading: current\` would go stale in a mart that is ${mart.materialization}`;
  return [refuse("GuardrailError", mart, message, "write `materialization: full`")];
}
