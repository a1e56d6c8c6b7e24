import { PERIODS } from "../../models/core/index.js";
import type { Gold, Mart, MartColumn } from "../../models/resolve/gold/index.js";
import type { Diagnostic } from "../../syntax/diagnostics/index.js";
import { TargetNames } from "../core/index.js";

const RESERVED = new Set([
  ...PERIODS,
  ...`nanosecond microsecond millisecond second minute hour mf_internal_uuid and as create distinct for from full having
  in inner into is join left like natural not null on or right select union using where with`.split(/\s+/),
]);

export function isValidName(name: string): boolean {
  return /^[a-z](_?[a-z0-9])+$/.test(name) && !RESERVED.has(name);
}

/** The names in one semantic manifest. */
export class ManifestNames {
  /** Dimensions, measures and entities share one namespace, across all semantic models. */
  readonly elements = new TargetNames("MetricFlow", isValidName);
  readonly models = new TargetNames("MetricFlow", isValidName);
  readonly metrics = new TargetNames("MetricFlow", isValidName);

  constructor(private readonly gold: Gold) {}

  get diagnostics(): readonly Diagnostic[] {
    return [this.elements, this.models, this.metrics].flatMap((names) => names.diagnostics);
  }

  dimension({ kind, name }: MartColumn, mart: Mart): string {
    return this.elements.of(kind === "role" ? "time" : "dimension", name, mart);
  }

  /** The base's name, unless marts share it: an entity's dimension must be in one semantic model only. */
  entity({ name, base }: Mart): string {
    const sharing = [...this.gold.marts.values()].filter((mart) => mart.base === base || mart.name === base?.name);
    return this.elements.of("entity", base && sharing.every((mart) => mart.name === name) ? base.name : name);
  }
}
