// Which fields hold another entity's key. Ids that match say so themselves; small numbers and words match by chance,
// so they need more.
import type { Reference } from "../plan/index.js";
import type { Comparison } from "./compare-values.js";
import { shortened, textOf } from "./scalar.js";
import type { ScannedEntity } from "./scanned-entity.js";
import type { Tally } from "./tally.js";

/** An entity whose key is one field. */
export interface Keyed {
  readonly entity: ScannedEntity;
  readonly key: Tally;
}

/** A field, where it is. */
export interface Referrer {
  readonly entity: ScannedEntity;
  readonly field: Tally;
  readonly parent: Tally;
}

/** Without its name to go by, a field of words must match this share of its values, and this many different ones. */
const WORDS_SHARE = 0.9;
const WORDS_DISTINCT = 3;

export function keyOf({ schema, root }: ScannedEntity): Tally | undefined {
  return schema.key.length === 1 ? root.field(schema.key[0]!) : undefined;
}

export function isDbRef(tally: Tally): boolean {
  return ["$ref", "$id"].every((name) => tally.field(name)?.present === tally.objects);
}

/** The entities that have a key. They are looked up, since there may be thousands, each with fields that could refer. */
export class KeyedEntities {
  readonly #byName = new Map<string, Keyed>();
  readonly #byColumn = new Map<number, Keyed>();
  readonly #byStem = new Map<string, Keyed[]>();

  constructor(entities: readonly ScannedEntity[]) {
    for (const entity of entities) {
      const key = keyOf(entity);
      if (!key || key.hasUncounted) continue;
      const keyed = { entity, key };
      this.#byName.set(entity.name, keyed);
      this.#byColumn.set(key.column, keyed);
      if (!this.#byStem.get(stemOf(entity))?.push(keyed)) this.#byStem.set(stemOf(entity), [keyed]);
    }
  }

  withNames(names: readonly string[]): Keyed[] {
    return names.flatMap((name) => this.#byName.get(name) ?? []);
  }

  withKeys(columns: Iterable<number>): Keyed[] {
    return [...columns].flatMap((column) => this.#byColumn.get(column) ?? []);
  }

  /** The only entities that a field may refer to, or nothing if it may refer to any. */
  candidatesOf(referrer: Referrer): readonly Keyed[] | undefined {
    const { entity, field } = referrer;
    const stated = statedTargets(referrer);
    if (field === keyOf(entity) || stated) return this.withNames(stated ?? []);
    const isNumeric = field.countOf("number") + field.texts.digitStrings > field.count / 2;
    if (!isNumeric) return undefined;
    const stems = nameOf(field).endings.flatMap((ending) => [ending, ending.replace(/id$/, "")]);
    const alike = ["", ...stems].flatMap((each) => this.#byStem.get(each) ?? []);
    return [...alike, ...this.withNames([entity.name])].filter((target) => namesAgree(referrer, target));
  }
}

/** The entities that a foreign key names, or that every DBRef does. */
function statedTargets({ entity, field, parent }: Referrer): readonly string[] | undefined {
  const declared = entity.foreignKeys.filter((key) => key.field === field);
  if (declared.length > 0) return declared.map((key) => key.entity);
  if (field.path.at(-1) !== "$id" || !isDbRef(parent)) return undefined;
  const [only, another] = parent.field("$ref")?.few ?? [];
  const connection = entity.name.slice(0, entity.name.length - entity.ownName.length);
  return only && !another ? [connection + textOf(only.bytes.toString("latin1"))] : [];
}

function words(name: string): string[] {
  return name
    .replace(/(\p{Ll}|\d)(\p{Lu})/gu, "$1 $2")
    .toLowerCase()
    .split(/[^\p{L}\d]+/u)
    .filter((word) => word !== "");
}

/** The same for a noun and its plural. */
function stem(word: string): string {
  return word
    .replace(/^people$/, "person")
    .replace(/^children$/, "child")
    .replace(/(ies|ie|y)$/, "i")
    .replace(/[es]+$/, "");
}

interface FieldName {
  readonly saysId: boolean;
  readonly isCount: boolean;
  /** The stems of what it is named after: all of them joined, then without the first, and so on. */
  readonly endings: readonly string[];
}

// A field may be held against many entities, so each name is taken apart only once.
const fieldNames = new WeakMap<Tally, FieldName>();
const entityStems = new WeakMap<ScannedEntity, string>();

function nameOf(field: Tally): FieldName {
  const known = fieldNames.get(field);
  if (known) return known;
  const steps = field.path.filter((step) => typeof step === "string").map(words);
  const own = steps.at(-1) ?? [];
  const last = own.at(-1) ?? "";
  const saysId = /^(id|ids|key|ref|fk)$/.test(last);
  const named = (!saysId ? own : own.length > 1 ? own.slice(0, -1) : (steps.at(-2) ?? [])).map(stem);
  // A number named `orders` is how many there are, unless it is in an array. One named `order` may be a position.
  const isCount = last.endsWith("s") && !/(ss|us)$/.test(last) && typeof field.path.at(-1) === "string";
  const name = { saysId, isCount, endings: named.map((_, index) => named.slice(index).join("")) };
  fieldNames.set(field, name);
  return name;
}

function stemOf(entity: ScannedEntity): string {
  const known = entityStems.get(entity);
  if (known !== undefined) return known;
  const stems = words(entity.schema.relation?.name ?? entity.ownName).map(stem);
  entityStems.set(entity, stems.join(""));
  return stems.join("");
}

/** Whether the field is named as `userId`, `author_user_id`, `user.id` or `users[*]` are for `users`. */
function namesAgree({ entity, field }: Referrer, target: Keyed): boolean {
  const { saysId, isCount, endings } = nameOf(field);
  const [whole = ""] = endings;
  if (target.entity === entity && endings.length === 1 && whole === "parent") return true;
  const wanted = stemOf(target.entity);
  if (saysId) return endings.includes(wanted);
  return !isCount && target.entity !== entity && (whole === wanted || whole === `${wanted}id`);
}

export interface FoundReference {
  readonly reference: Reference;
  /** Of the values that dangle, those that are keys of other entities. */
  readonly elsewhere: number;
  /** Both entities were read whole. */
  readonly isExact: boolean;
}

export function findReference(
  referrer: Referrer,
  keyed: KeyedEntities,
  comparisonOf: (tally: Tally) => Comparison,
): FoundReference | undefined {
  const { entity, field } = referrer;
  const { count } = field;
  const declared = entity.foreignKeys.find((key) => key.field === field);
  if (declared?.validated) {
    const reference = { entity: declared.entity, key: declared.key, count, dangling: 0, certain: true, declared: true };
    return { reference, elsewhere: 0, isExact: !entity.sampled };
  }
  const { matches, matched, unmatched, distinct } = comparisonOf(field);
  const statedNames = statedTargets(referrer) ?? [];
  if (matches.size === 0 && statedNames.length === 0) return undefined;
  const [best] = [...keyed.withKeys(matches.keys()), ...keyed.withNames(statedNames)]
    .flatMap((target) => {
      const stated = statedNames.includes(target.entity.name);
      const match = matches.get(target.key.column) ?? (stated && count > 0 ? { count: 0, distinct: 0 } : undefined);
      return match ? { ...target, match, stated, isNamed: stated || namesAgree(referrer, target) } : [];
    })
    .sort(
      (a, b) =>
        b.match.count - a.match.count ||
        Number(b.isNamed) - Number(a.isNamed) ||
        b.entity.records - a.entity.records ||
        (a.entity.name < b.entity.name ? -1 : 1),
    );
  if (!best || (declared && declared.key !== best.key.name)) return undefined;
  const { match, stated, isNamed, key, entity: target } = best;
  const holdsIds =
    field.countOf("objectid") + field.countOf("uuid") + field.texts.hexIds + field.texts.uuidStrings > count / 2;
  const isLikely = isNamed
    ? holdsIds || target.sampled || match.count >= count / 2
    : holdsIds || (match.count >= count * WORDS_SHARE && match.distinct >= WORDS_DISTINCT);
  const isCopyOfKey = target === entity && match.distinct === entity.records && distinct === count;
  if (!stated && (!isLikely || isCopyOfKey)) return undefined;

  const isExact = !entity.sampled && !target.sampled;
  // 1 and "1" are two keys here, and one if a flow makes them text.
  const isOneType = key.kinds.length === 1 || key.countOf("objectid") + key.countOf("string") === key.count;
  const loadsWhole = field.faults.size === 0 && target.root.family.every(isStorable);
  const reference = {
    entity: target.name,
    key: key.name,
    count,
    dangling: count - match.count,
    ...(unmatched !== undefined && { example: shortened(textOf(unmatched)) }),
    certain: isExact && isOneType && loadsWhole && comparisonOf(key).distinct === target.records,
    declared: declared !== undefined,
  };
  return { reference, elsewhere: matched - match.count, isExact };
}

function isStorable({ faults, datesOutOfRange }: Tally): boolean {
  return faults.size === 0 && datesOutOfRange === 0;
}
