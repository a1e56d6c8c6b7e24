import type { DataType } from "../../../../runtime/plan/index.js";
import { type Value, whenThen } from "../../../core/dialects/index.js";
import { assign, convert, convertImplicitly, type Evaluation, lowerModel } from "../../../core/lower/index.js";
import { bronzeType, JSON_TYPE, UTF8 } from "../../../core/types/index.js";
import { chain, type Code, code, oneLine, type Sql, sql } from "../../../sql/index.js";
import type { Column } from "../../core/index.js";
import { lowerExpression } from "../../resolve/expressions/index.js";
import type { FxRates, SourcePath } from "../../read/index.js";
import { lowerBody } from "../../read/steps/index.js";
import {
  type ChainStep,
  type ChainValue,
  type ComputedValue,
  type Entity,
  type Feed,
  type FieldValue,
  zoneOf,
} from "../../resolve/silver/index.js";
import { TRANSFORMS } from "../../resolve/transforms/index.js";
import type { QueryContext } from "../index.js";
import { type ExchangeRate, exchangeRate } from "./exchange-rate.js";
import type { Depth, Layers } from "./layers.js";

/** Where a value is being computed. */
interface Site extends Depth {
  /** If casts are being watched: the condition under which each so far has failed, by its text. */
  readonly failures?: Map<Sql, Code>;
}

/** Writes the SQL of one feed's values, over the layers that it adds to. */
export class FeedValues {
  constructor(
    readonly entity: Entity,
    readonly feed: Feed,
    readonly fx: FxRates | undefined,
    readonly layers: Layers,
    readonly context: QueryContext,
  ) {}

  /** A field's value; null where this source lacks it. */
  field({ name, type }: Column, depth: Depth = { layer: 0 }): Code {
    const value = this.feed.values.get(name);
    if (!value) return this.context.dialect.cast(sql`NULL`, type);
    const site = { layer: depth.layer, failures: isWatched(value) ? new Map<Sql, Code>() : undefined };
    const result = this.#value(value, { name, type }, site);
    depth.layer = site.layer;
    return result;
  }

  /** Whether a cast has failed on the way to a field, if its being null cannot show that. */
  failed(field: Column): Code | undefined {
    const [value, failures] = [this.feed.values.get(field.name), new Map<Sql, Code>()];
    if (value && isWatched(value)) this.#value(value, field, { layer: 0, failures });
    return failures.size > 0 ? chain([...failures.values()], sql`OR`) : undefined;
  }

  /** A path cast straight to a column's type. */
  cast(
    path: Pick<SourcePath, "column" | "inside">,
    column: Column,
    site: Site = { layer: 0 },
    lenient?: boolean,
  ): Code {
    const evaluation = { ...this.#evaluation(column.name, site), ...(lenient && { lenient }) };
    return convertImplicitly(
      evaluation,
      this.#read(path, column.type.kind === "json" ? "variant" : "text", evaluation, site),
      column.type,
    );
  }

  /** Whether the source gave something at every one of these paths. Text that is not JSON counts as something. */
  given(paths: readonly SourcePath[], field: string): Code {
    const conditions = paths.map((path) => {
      const depth = { layer: 0 };
      const evaluation = this.#evaluation(field, depth);
      const isThere = code`${this.#read(path, "text", evaluation, depth).sql} IS NOT NULL`;
      const column = this.#column(path.column);
      if (path.inside.length === 0 || column.type.kind === "json") return isThere;
      return code`(${isThere} OR (${column.sql} IS NOT NULL AND ${this.#document(path.column, evaluation, depth)} IS NULL))`;
    });
    return conditions.length > 0 ? chain(conditions, sql`AND`) : sql`true`;
  }

  #value(value: FieldValue, column: Column, site: Site): Code {
    if (value.kind === "computed") return this.#computed(value, column, site);
    return value.steps.length > 0 ? this.#chain(value, column, site) : this.cast(value.path, column, site);
  }

  #evaluation(field: string, site: Site, label: string = field): Evaluation {
    const { failures } = site;
    return {
      dialect: this.context.dialect,
      lenient: this.entity.inQualitySystem,
      subject: `${this.entity.name}.${field}`,
      once: (value) => this.layers.once(value, label, site),
      watch: failures && ((hasFailed) => void failures.set(oneLine(hasFailed), hasFailed)),
    };
  }

  #column(name: string): Value {
    const { dialect } = this.context;
    const type = this.feed.table?.columns.get(name);
    return { sql: dialect.readBronze(dialect.ident(name), type), type: bronzeType(type) };
  }

  #document(name: string, evaluation: Evaluation, depth: Depth): Code {
    const parsed = convert({ ...evaluation, subject: `${this.feed.source}.${name}` }, this.#column(name), JSON_TYPE);
    return this.layers.once(parsed, `${name}_json`, depth);
  }

  #read(
    path: Pick<SourcePath, "column" | "inside">,
    as: "text" | "variant",
    evaluation: Evaluation,
    depth: Depth,
  ): Value {
    const column = this.#column(path.column);
    if (path.inside.length === 0 && column.type.kind !== "json") return column;
    const kind = path.inside.length > 0 ? as : "variant";
    const value = this.context.dialect.jsonAt(this.#document(path.column, evaluation, depth), path.inside, kind);
    return { sql: value, type: kind === "text" ? UTF8 : JSON_TYPE };
  }

  #chain(chain: ChainValue, column: Column, site: Site): Code {
    const { dialect } = this.context;
    let value = this.#chainStart(chain, column.name, site);
    const isLocalTime = chain.steps.some(({ name, args }) => name === "to_utc" && zoneOf(args[0]) !== "UTC");
    for (const step of chain.steps) {
      const evaluation = { ...this.#evaluation(column.name, site, `${column.name}_for_${step.name}`), isLocalTime };
      const result = this.#step(step, value, chain, evaluation, site);
      value = { sql: mayReplaceNull(step) ? unlessFailed(result, site) : result, type: step.result };
    }
    return assign(dialect, value, column.type);
  }

  #chainStart({ path, start }: ChainValue, field: string, depth: Depth): Value {
    const evaluation = this.#evaluation(field, depth);
    const read = this.#read(path, "text", evaluation, depth);
    if (start.kind !== "utf8") return read;
    const [text, type] = [convert(evaluation, read, UTF8), this.feed.table?.columns.get(path.column)];
    // Without its offset, an instant could be taken for a wall clock and shifted.
    return {
      sql: type?.kind === "timestamp" && type.zone !== undefined ? code`(${text} || '+00')` : text,
      type: UTF8,
    };
  }

  #step(
    { name, args, result, formula }: ChainStep,
    input: Value,
    chain: ChainValue,
    evaluation: Evaluation,
    depth: Depth,
  ): Code {
    const { dialect } = this.context;
    if ("macro" in formula) {
      const argument = evaluation.once(assign(dialect, input, formula.accepts.type));
      return dialect.cast(lowerBody(formula.macro, dialect, new Map([[formula.accepts.name, argument]])), result);
    }
    const rate = name === "convert" && this.#rate(args, chain, evaluation.subject, depth);
    const inputs = new Map(Object.entries({ value: input.sql, ...rate }));
    return lowerModel(formula.value, (column) => inputs.get(column) ?? sql`NULL`, evaluation);
  }

  #rate(
    [from = "", to = "", anchor = ""]: readonly string[],
    chain: ChainValue,
    subject: string,
    depth: Depth,
  ): ExchangeRate {
    if (!this.fx) throw new Error("`convert` is refused without rates");
    const currency = from === chain.currencyField ? this.#sibling(from, depth).sql : this.context.dialect.string(from);
    return exchangeRate(this.fx, { from: currency, to, anchor: this.#sibling(anchor, depth), subject }, this.context);
  }

  /** Another field of the row, under a generated name, which no column of the rates can hide. */
  #sibling(name: string, depth: Depth): Value {
    const type: DataType = this.entity.columns.find((column) => column.name === name)?.type ?? UTF8;
    const own = { layer: 0 };
    const value = this.layers.once(code`(${this.field({ name, type }, own)})`, name, own);
    depth.layer = Math.max(depth.layer, own.layer);
    return { sql: value, type };
  }

  #computed({ operands, formula, type }: ComputedValue, column: Column, site: Site): Code {
    const { dialect } = this.context;
    const values = new Map<string, Code>();
    let deepest = site.layer;
    for (const [name, operand] of operands) {
      const own = { layer: 0, failures: site.failures };
      const value = this.cast(operand.path, { name: column.name, type: operand.type }, own);
      values.set(name, this.layers.once(value, `${column.name}_${name}`, own));
      deepest = Math.max(deepest, own.layer);
    }
    site.layer = deepest;
    const evaluation = this.#evaluation(column.name, site, `${column.name}_result`);
    if ("macro" in formula) {
      const result = unlessFailed(dialect.cast(lowerBody(formula.macro, dialect, values), type), site);
      return assign(dialect, { sql: result, type }, column.type);
    }
    const { lenient, watch } = evaluation;
    const operand = (name: string): Code => values.get(name) ?? sql`NULL`;
    const result = unlessFailed(lowerExpression(formula.recipe, dialect, operand, lenient, watch), site);
    const stored = convertImplicitly({ ...evaluation, watch: undefined }, { sql: result, type }, column.type);
    return dialect.cast(stored, column.type);
  }
}

/** Whether a value could be null with no failed cast, or could have one and not be null. */
function isWatched(value: FieldValue): boolean {
  if (value.kind === "computed") return true;
  return value.steps.some((step) => mayReplaceNull(step) || TRANSFORMS.get(step.name)?.mayGiveNull);
}

function mayReplaceNull({ name }: ChainStep): boolean {
  return name === "coalesce" || name === "step";
}

/** Keeps a default from standing in for a value that could not be read. */
function unlessFailed(value: Code, { failures }: Site): Code {
  return failures?.size ? whenThen([[code`NOT (${chain([...failures.values()], sql`OR`)})`, value]]) : value;
}
