import type { SourceIndex } from "../plan/index.js";
import * as bson from "../records/bson/index.js";
import { ByteWriter } from "../records/index.js";
import { covers, IN_ARRAY, valueAt } from "./partial-filter.js";
import { FORM, Scalar } from "./scalar.js";
import type { Tally } from "./tally.js";
import { isObject } from "./validator.js";
import type { ValueLog } from "./value-log.js";

/** An index as MongoDB lists it. Nothing for that of `_id`, or for what is no index. */
export function readIndex(listed: unknown): SourceIndex | undefined {
  if (!isObject(listed) || !isObject(listed.key) || listed.name === "_id_") return undefined;
  const { key, weights, collation, partialFilterExpression: partial, expireAfterSeconds } = listed;
  // A text index lists its fields as weights, behind two names of the server's own.
  const parts = Object.entries(key).flatMap(([name, order]): [string, unknown][] => {
    if (name === "_fts" && isObject(weights)) return Object.keys(weights).map((field) => [field, "text"]);
    return name === "_ftsx" ? [] : [[name, order]];
  });
  if (parts.length === 0 || (listed.clustered && key._id !== undefined)) return undefined;
  return {
    name: typeof listed.name === "string" ? listed.name : parts.map(([name]) => name).join("_"),
    kind: kindOf(parts),
    keys: parts.map(([written, order]) => ({ written, descending: Number(order) < 0 })),
    unique: Boolean(listed.unique),
    sparse: Boolean(listed.sparse),
    caseBlind: isObject(collation) && Number(collation.strength) <= 2 && collation.caseLevel !== true,
    ...(isObject(partial) && { partial }),
    ...(typeof expireAfterSeconds === "number" && { expireAfterSeconds }),
  };
}

function kindOf(parts: readonly (readonly [string, unknown])[]): SourceIndex["kind"] {
  const special = parts.flatMap(([, order]) => (typeof order === "string" && order !== "hashed" ? order : []));
  if (special.includes("text")) return "text";
  if (special.some((name) => /^(2d|geo)/.test(name))) return "geo";
  if (parts.some(([name]) => name.endsWith("$**"))) return "wildcard";
  return special.length > 0 ? "other" : "plain";
}

/** The index, with the field that each key turned out to name. */
export function withFields(index: SourceIndex, root: Tally): SourceIndex {
  const keys = index.keys.map((key) => {
    let tally: Tally | undefined = root;
    for (const step of key.written.split(".")) tally = tally?.field(step) ?? tally?.element?.field(step);
    const isArray = tally !== undefined && tally.countOf("array") === tally.count;
    const field = (isArray && tally?.element ? tally.element : tally)?.name;
    return field === undefined ? key : { ...key, field };
  });
  return { ...index, keys };
}

const scalar = new Scalar();
const joined = new ByteWriter();

/** Logs the key that a unique index gives each document, so that the duplicates can be counted. */
export class UniqueCheck {
  /** Its place in the log. None once a document has shown that the index cannot be checked. */
  column: number | undefined;
  readonly #paths: readonly (readonly string[])[];

  constructor(
    readonly index: SourceIndex,
    private readonly log: ValueLog,
  ) {
    this.column = index.unique && index.kind === "plain" ? log.newColumn() : undefined;
    this.#paths = index.keys.map(({ written }) => written.split("."));
  }

  add(bytes: Buffer, at: number): void {
    if (this.column === undefined) return;
    const document = { bytes, type: bson.DOCUMENT, at };
    const isCovered = this.index.partial ? covers(this.index.partial, document) : true;
    if (isCovered === undefined) this.column = undefined;
    if (!isCovered) return;
    joined.length = 0;
    for (const path of this.#paths) {
      const value = valueAt(document, path);
      if (value === IN_ARRAY) return void (this.column = undefined);
      if (value === undefined || value.type === bson.NULL || value.type === bson.UNDEFINED) return;
      if (this.index.caseBlind && value.type === bson.STRING) {
        scalar.setText(Buffer.from(bson.stringAt(bytes, value.at).toLowerCase()));
      } else if (!scalar.set(bytes, value.type, value.at)) return void (this.column = undefined);
      joined.byte(scalar.length);
      joined.copy(scalar.bytes, 0, scalar.length);
    }
    scalar.setBytes(FORM.binary, joined.bytes, 0, joined.length);
    this.log.add(this.column!, scalar);
  }
}
