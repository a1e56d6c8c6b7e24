import type { Typed } from "../../core/typed/index.js";
import type { Place } from "../../syntax/diagnostics/index.js";
import type { Flow, Mapping, Rows, Target } from "../ir/index.js";

/** An expression, and where in the YAML it comes from. */
export interface Placed {
  readonly value: Typed;
  readonly place: Place;
}

/** Every expression that a flow evaluates. */
export function expressionsOf(flow: Flow): readonly Placed[] {
  const ofTargets = flow.targets.flatMap((target) => [
    ...ofUnnest(target),
    ...ofJoins(flow, target.rows),
    ...target.where,
    ...ofColumns(target),
    ...placed([...target.tieBreak, ...(target.recordLink?.values ?? [])], target.config),
  ]);
  return [...ofRecord(flow), ...ofTargets, ...ofAssertions(flow)];
}

/** Those of the flow's own joins and `where:`. */
export function ofRecord(flow: Flow): readonly Placed[] {
  return [...ofJoins(flow, undefined), ...flow.where];
}

/** Those of the joins that are made for these rows, or for the record. */
export function ofJoins({ joins }: Flow, rows: Rows | undefined): readonly Placed[] {
  return joins
    .filter((join) => join.rows === rows)
    .flatMap(({ keys, order, config }) =>
      placed([...keys.flatMap(({ own, other }) => [own, other]), ...order], config),
    );
}

export function ofUnnest({ rows: { origin }, config }: Target): readonly Placed[] {
  return origin.kind === "computed" ? placed([origin.list], config.unnest ?? config) : [];
}

/** Those of the columns, with all that is in their nests. */
export function ofColumns({ columns }: Mapping): readonly Placed[] {
  return columns.flatMap(({ value, place, config, nest, reference }) => {
    if (reference?.missing) return placed([value, reference.missing], place);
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
