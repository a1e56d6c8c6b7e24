import { sortedBy } from "../../config/index.js";
import { type Duration, hoursOf, refuse, type RelationName, UniqueNames } from "../../models/core/index.js";
import type { Relation } from "../../models/lower/index.js";
import { martTable } from "../../models/resolve/gold/index.js";
import type { Diagnostic } from "../../syntax/diagnostics/index.js";
import type { TargetInput } from "../core/index.js";
import { relationId, tablePlace } from "../sql/index.js";
import { jinjaCall, jinjaText } from "./jinja.js";

type Built = Pick<Relation, "name" | "materialization">;

/** What a relation's model or snapshot is called, unless another has that name. */
function usualName({ name, materialization }: Built): string {
  return materialization === "history" ? `${name.name}_snapshot` : name.name;
}

/** How dbt refers to each table. One that is neither built here nor another project's model is a source. */
export class DbtNodes {
  readonly #names = new Map<string, string>();
  readonly #refs = new Map<string, string>();
  readonly #sources = new Map<string, RelationName>();

  constructor(readonly input: TargetInput) {
    // dbt has one namespace for every schema. Other projects refer to a public model by its usual name, so it goes first.
    const usual = new UniqueNames(input.relations.map(usualName));
    const taken = new Set<string>();
    for (const relation of sortedBy(input.relations, (each) => (this.isPublic(each) ? "0" : "1"))) {
      const wanted = usualName(relation);
      const name = taken.has(wanted) ? usual.take(`${relation.name.layer}_${wanted}`) : wanted;
      taken.add(name);
      this.#names.set(relationId(relation.name), name);
      this.#refs.set(relationId(relation.name), jinjaCall("ref", name));
    }
    for (const { name: project, relations, entities } of input.imports) {
      if (project === undefined) continue;
      // Only a model can be public, and a type 2 entity is a snapshot.
      const snapshots = entities.filter(({ scd }) => scd === "type2").map(({ name }) => `silver.${name}`);
      for (const relation of relations.filter((each) => !snapshots.includes(relationId(each)))) {
        this.#refs.set(relationId(relation), jinjaCall("ref", project, relation.name));
      }
    }
  }

  /** The name of a relation's model or snapshot. */
  nameOf(relation: Built): string {
    return this.#names.get(relationId(relation.name)) ?? usualName(relation);
  }

  /** Whether it is a model that other projects may refer to. */
  isPublic({ name, materialization }: Built): boolean {
    const { exports } = this.input.documents;
    const entities = exports?.entities.map(({ value }) => `silver.${value}`) ?? [];
    const marts = exports?.marts.map(({ value }) => relationId(martTable(value))) ?? [];
    return materialization !== "history" && [...entities, ...marts].includes(relationId(name));
  }

  /** Refuses each public model that another project would not find under its usual name. */
  clashes(): Diagnostic[] {
    return this.input.relations
      .filter((relation) => this.isPublic(relation) && this.nameOf(relation) !== usualName(relation))
      .map((relation) => {
        const message = `two exported tables would both be dbt's \`${usualName(relation)}\``;
        return refuse("UnsupportedByTarget", relation, message, "rename one");
      });
  }

  /** A call of `ref` or `source`. */
  call(relation: RelationName): string {
    const known = this.#refs.get(relationId(relation));
    if (known !== undefined) return known;
    this.#sources.set(relationId(relation), relation);
    return jinjaCall("source", this.#sourceOf(relation), relation.name);
  }

  /** The `sources` of `sources.yml`: every one that `call` has been asked for. */
  sources(): object[] {
    const sorted = sortedBy(this.#sources.values(), (relation) => relation.name);
    return [...new Set(sorted.map((relation) => this.#sourceOf(relation)))].sort().map((name) => {
      const relations = sorted.filter((relation) => this.#sourceOf(relation) === name);
      const schema = relations[0] && tablePlace(this.input, relations[0]).schema;
      return {
        name: jinjaText(name),
        schema: schema === undefined ? "{{ target.schema }}" : quotable(schema),
        quoting: { schema: true, identifier: true },
        tables: relations.map((relation) => this.#table(relation)),
      };
    });
  }

  /** A source has one schema, so a table that names another than the connection's has a source of its own. */
  #sourceOf({ layer, name }: RelationName): string {
    const schema = layer === "bronze" ? this.input.bronze.get(name)?.relation.schema : undefined;
    return schema === undefined ? layer : `${layer}_${schema}`;
  }

  #table(relation: RelationName): object {
    const { name } = tablePlace(this.input, relation);
    const { freshness } =
      this.input.documents.mappings.find(
        (mapping) => relation.layer === "bronze" && mapping.source.value === relation.name && mapping.freshness,
      ) ?? {};
    const thresholds = freshness && {
      warn_after: period(freshness.warnAfter),
      error_after: period(freshness.errorAfter),
    };
    return {
      name: jinjaText(relation.name),
      identifier: name === relation.name && !name.includes('"') ? undefined : quotable(name),
      config: thresholds && { loaded_at_field: "_ingested_at", freshness: thresholds },
    };
  }
}

/** dbt puts quotes around a name, and leaves those inside it as they are. */
function quotable(name: string): string {
  return jinjaText(name.replaceAll('"', '""'));
}

function period(duration: Duration): object {
  return duration.unit === "h"
    ? { count: duration.count, period: "hour" }
    : { count: hoursOf(duration) / 24, period: "day" };
}
