import type { DataType } from "../../../runtime/plan/index.js";
import { MAX_PRECISION, parseModelType, UTF8 } from "../../core/types/index.js";
import { fitsIdentifier, MAX_IDENTIFIER_BYTES } from "../../sql/index.js";
import { type Diagnostic, type Located, nearest, type Place } from "../../syntax/diagnostics/index.js";
import { type Expr, parseExpression } from "../../syntax/grammar/index.js";
import {
  child,
  entriesOf,
  type Schema,
  stringAt,
  stringsOf,
  type YamlNode,
  type YamlString,
} from "../../syntax/yaml/index.js";
import { type Duration, type Materialization, type Partition, refuse } from "../core/index.js";
import type { Scalar, SourcePath } from "./entity-model.js";

const MAX_NESTING = 32;
const TYPE_WORDS = ["string", "int", "bool", "date", "timestamp", "variant"];

/** One kind of model document. */
export interface DocumentKind<Document> {
  /** The key by which a file says that it is of this kind. */
  readonly versionKey: string;
  readonly title: string;
  readonly schema: Schema;
  /** Given only a node that the schema has passed. What it returns is dropped if it reports a problem. */
  read(root: YamlNode, reader: DocumentReader): Document;
}

/** Reads the small grammars that a JSON Schema cannot check, and collects what is wrong with them. */
export class DocumentReader {
  readonly diagnostics: Diagnostic[] = [];

  refuse(place: Place, message: string, help?: string): void {
    this.diagnostics.push(refuse("SpecParseError", place, message, help));
  }

  type(node: Located<string>): DataType {
    const type = parseModelType(node.value);
    if (type) return type;
    const near = nearest(node.value, TYPE_WORDS);
    const all = `${TYPE_WORDS.join(", ")}, decimal(p,s) with s ≤ p ≤ ${MAX_PRECISION}, or vector(float32|float16, n)`;
    this.refuse(node, `\`${node.value}\` is not a type`, near ? `did you mean \`${near}\`?` : `expected ${all}`);
    return UTF8;
  }

  expression(node: YamlString): Expr {
    const { expr, diagnostics } = parseExpression(node, { reserveSigilWords: false, maxNesting: MAX_NESTING });
    this.diagnostics.push(...diagnostics.map((found) => ({ ...found, code: "SpecParseError" })));
    return expr ?? { kind: "null", text: node.value, ...placeOf(node) };
  }

  /** `quotedFractions` refuses `0.1` where other tools that read the file would round it. */
  scalar(node: YamlNode, options: { readonly quotedFractions?: boolean } = {}): Scalar {
    const place = placeOf(node);
    if (node.kind === "bool") return { kind: "bool", text: String(node.value), ...place };
    if (node.kind !== "number") return { kind: "string", text: node.kind === "string" ? node.value : "", ...place };
    const text = node.text.replace(/^\+/, "").replace(/^(-?)\./, "$10.");
    if (/^-?\d+$/.test(text)) return { kind: "int", text: BigInt(text).toString(), ...place };
    if (!/^-?\d+\.\d+$/.test(text))
      this.refuse(node, `\`${node.text}\` is not a plain decimal`, "write out its digits");
    else if (options.quotedFractions) this.refuse(node, "a fraction must be quoted here", `write \`"${node.text}"\``);
    return { kind: "fraction", text, ...place };
  }

  /** For a name that becomes that of a table or a column, with `affix` added to it. */
  identifier(name: Located<string>, affix: string = ""): string {
    if (!fitsIdentifier(name.value + affix)) {
      const most = MAX_IDENTIFIER_BYTES - affix.length;
      this.refuse(name, `this name is longer than ${most} bytes, so Postgres would cut it short`, "shorten it");
    }
    return name.value;
  }

  /** Refuses each name that came before. */
  distinct(names: readonly Located<string>[], what: string): void {
    const seen = new Set<string>();
    for (const name of names) {
      if (seen.has(name.value))
        this.refuse(name, `the ${what} \`${name.value}\` is given twice`, "remove or rename one");
      seen.add(name.value);
    }
  }
}

export function placeOf({ span, path }: Place): Place {
  return { span, path };
}

export function located<T>(place: Place, value: T): Located<T> {
  return { ...placeOf(place), value };
}

/** The string under a key that the schema requires. */
export function textAt(node: YamlNode, key: string): YamlString {
  const found = stringAt(node, key);
  if (!found) throw new Error(`the schema let ${node.path} through without the string \`${key}\``);
  return found;
}

/** The value under a key that the schema requires. */
export function nodeAt(node: YamlNode, key: string): YamlNode {
  const found = child(node, key);
  if (!found) throw new Error(`the schema let ${node.path} through without \`${key}\``);
  return found;
}

/** The word under a key for which the schema lists exactly `Word`'s words. */
export function wordAt<Word extends string>(node: YamlNode, key: string, otherwise?: Word): Word {
  return (otherwise === undefined ? textAt(node, key).value : (stringAt(node, key)?.value ?? otherwise)) as Word;
}

/** What `read` makes of the value under an optional key. */
export function optional<T>(node: YamlNode, key: string, read: (value: YamlNode) => T): T | undefined {
  const found = child(node, key);
  return found && read(found);
}

/** A string with its place and nothing else, under an optional key. */
export function nameAt(node: YamlNode, key: string): Located<string> | undefined {
  const found = stringAt(node, key);
  return found && located(found, found.value);
}

export function requiredName(node: YamlNode, key: string): Located<string> {
  const found = textAt(node, key);
  return located(found, found.value);
}

export function namesAt(node: YamlNode | undefined, key: string): Located<string>[] {
  return stringsOf(child(node, key)).map((name) => located(name, name.value));
}

/** The entries of the map under a key, by name, so that their order in the file means nothing. */
export function sortedEntries(node: YamlNode | undefined, key: string): [Located<string>, YamlNode][] {
  return entriesOf(child(node, key))
    .map((entry): [Located<string>, YamlNode] => [entry.key, entry.value])
    .sort(([a], [b]) => (a.value < b.value ? -1 : 1));
}

export function readPath(node: Located<string>): SourcePath {
  const [, quoted, plain = "", rest = ""] = /^\$\.(?:"(.+)"|([^.]+))(.*)$/s.exec(node.value) ?? [];
  const [column, inside] = [quoted?.replaceAll('""', '"') ?? plain, rest.split(".").slice(1)];
  return { ...placeOf(node), text: node.value, column, inside };
}

export function readDuration({ value }: Located<string>): Duration {
  return { count: Number.parseInt(value, 10), unit: value.endsWith("h") ? "h" : value.endsWith("d") ? "d" : "w" };
}

/** `partition_by`, and `materialization` with the default that follows from it. */
export function readPartitioning(node: YamlNode): {
  partitionBy: Located<Partition>[];
  materialization: Materialization;
} {
  const partitionBy = namesAt(node, "partition_by").map((text) => {
    const bucket = (["hour", "day", "month", "year"] as const).find((unit) => text.value.startsWith(`${unit}s(`));
    return located(text, bucket ? { column: text.value.slice(bucket.length + 2, -1), bucket } : { column: text.value });
  });
  const derived = partitionBy.length > 0 ? "incremental_by_partition" : "full";
  return { partitionBy, materialization: wordAt<Materialization>(node, "materialization", derived) };
}
