import type { DataType } from "../../../runtime/plan/index.js";
import { DECIMAL } from "../../core/types/index.js";
import { suggest } from "../../syntax/diagnostics/index.js";
import type { TypedExpression } from "../resolve/expressions/index.js";
import { derivationOf, type LookBack, type Metric } from "../read/index.js";
import { type Gold, type Mart, type Measure, measureType } from "../resolve/gold/index.js";
import type { Refuse } from "./refusal.js";

// Inputs are written out wherever they are used, so a few metrics that each use the last twice would never end.
const MAX_TERMS = 500;

/** A measure, read from the mart that answers for it. */
export interface Reading {
  readonly kind: "reading";
  readonly metric: Metric;
  readonly type: DataType;
  readonly mart: Mart;
  readonly measure: Measure;
  /** How far before the row's period it is read, the outermost offset first. */
  readonly offsets: readonly LookBack[];
}

/** A metric, expanded down to measures. */
export type Term =
  | Reading
  | ({ readonly metric: Metric; readonly type: DataType } & (
      | { readonly kind: "ratio"; readonly numerator: Term; readonly denominator: Term }
      | { readonly kind: "formula"; readonly expression: TypedExpression; readonly inputs: ReadonlyMap<string, Term> }
    ));

export function expandMetric(name: string, gold: Gold, refuse: Refuse): Term | undefined {
  let terms = 0;
  const expand = (metric: Metric | undefined, offsets: readonly LookBack[]): Term | undefined => {
    terms += 1;
    if (terms === MAX_TERMS + 1) {
      refuse("InvalidRequest", `\`${name}\` expands into more than ${MAX_TERMS} metrics`, "derive it from fewer");
    }
    if (!metric || terms > MAX_TERMS) return undefined;
    if (metric.ratio) {
      const operands = [metric.ratio.numerator, metric.ratio.denominator];
      const [numerator, denominator] = operands.map((operand) => expand(gold.metrics.get(operand.value), offsets));
      return numerator && denominator && { kind: "ratio", metric, type: DECIMAL, numerator, denominator };
    }
    const expression = gold.formulas.get(metric.name);
    if (!expression) return readingOf(metric, offsets, gold, refuse);
    const read = (derivationOf(metric)?.inputs ?? []).filter(({ alias }) => expression.names.has(alias));
    const inputs = read.flatMap(({ alias, metric: input, offset }) => {
      const term = expand(gold.metrics.get(input.value), offset ? [...offsets, offset] : offsets);
      return term ? [[alias, term] as const] : [];
    });
    if (inputs.length < read.length) return undefined;
    return { kind: "formula", metric, type: expression.type, expression, inputs: new Map(inputs) };
  };

  const metric = gold.metrics.get(name);
  if (metric?.missing.length === 0) return expand(metric, []);
  if (metric) {
    const message = `\`${name}\` is unreachable: nothing supplies ${metric.missing.map((field) => `\`${field}\``).join(", ")}`;
    refuse("UnknownMember", message, "map a field that names it under `canonical`");
  } else {
    const help = suggest(name, gold.metrics.keys()) ?? "declare it in a file with `metrics_version: 1`";
    refuse("UnknownMember", `there is no metric \`${name}\``, help);
  }
  return undefined;
}

function readingOf(metric: Metric, offsets: readonly LookBack[], gold: Gold, refuse: Refuse): Reading | undefined {
  const mart = gold.owners.get(metric.name);
  const measure = mart?.measures.get(metric.name);
  if (mart && measure) return { kind: "reading", metric, type: measureType(measure), mart, measure, offsets };
  const where = metric.grain ? `a mart with \`base: ${metric.grain.value}\`` : "a mart";
  refuse("UnreachableAtGrain", `no mart lists \`${metric.name}\``, `add it to the \`measures\` of ${where}`);
  return undefined;
}

export function inputsOf(term: Term): readonly Term[] {
  if (term.kind === "reading") return [];
  return term.kind === "ratio" ? [term.numerator, term.denominator] : [...term.inputs.values()];
}

export function readingsOf(term: Term): readonly Reading[] {
  return term.kind === "reading" ? [term] : inputsOf(term).flatMap(readingsOf);
}
