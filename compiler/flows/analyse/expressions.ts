import type { Typed } from "../../core/typed/index.js";
import type { Place } from "../../syntax/diagnostics/index.js";
import type { Flow, Mapping, Target } from "../ir/index.js";

/** An expression, and where in the YAML it comes from. */
export interface Placed {
  readonly value: Typed;
  readonly place: Place;
}

/** Every expression that a flow evaluates. */
export function expressionsOf(flow: Flow): readonly Placed[] {
  const ofTargets = flow.targets.flatMap((target) => [
    ...ofUnnest(target),
    ...target.where,
    ...ofColumns(target),
    ...placed(target.tieBreak, target.config),
  ]);
  return [...ofRecord(flow), ...ofTargets, ...ofAssertions(flow)];
}

/** Those of the joins and the flow's own `where:`. */
export function ofRecord({ joins, where }: Flow): readonly Placed[] {
  const ofJoins = joins.flatMap(({ keys, order, config }) =>
    placed([...keys.flatMap(({ own, other }) => [own, other]), ...order], config),
  );
  return [...ofJoins, ...where];
}

export function ofUnnest({ rows: { origin }, config }: Target): readonly Placed[] {
  return origin.kind === "computed" ? placed([origin.list], config.unnest ?? config) : [];
}

/** Those of the columns, with all that is in their nests. */
export function ofColumns({ columns }: Mapping): readonly Placed[] {
  return columns.flatMap(({ value, place, config, nest }) => {
    if (!nest) return { value, place: config?.kind === "expression" ? config.expr : place };
    return [...nest.where, ...ofColumns(nest), ...nest.orderBy.map(({ by }) => ({ value: by, place }))];
  });
}

export function ofAssertions({ assertions }: Flow): readonly Placed[] {
  return assertions.flatMap(({ holds, aggregates, place }) =>
    placed([holds, ...aggregates.flatMap(({ of }) => of ?? [])], place),
  );
}

function placed(values: readonly Typed[], place: Place): readonly Placed[] {
  return values.map((value) => ({ value, place }));
}
