import { type DataType, sha256 } from "../../../../runtime/plan/index.js";
import { modelTypeName, NAMES, parseModelType, vector } from "../../../core/types/index.js";
import type { Place } from "../../../syntax/diagnostics/index.js";
import { checkExpression, type TypedExpression } from "../expressions/index.js";
import type { MartDeclaration, Metric, Relationship } from "../../read/index.js";
import type { Entity } from "../silver/index.js";

export const EXPORT_FILE = "models/export.json";

/** But for types, the file holds the compiler's own structures, so this rises whenever one of them changes. */
const EXPORT_VERSION = 1;

/** What one project tells those that import from it. */
export interface ExportedProject {
  readonly name?: string;
  readonly prefix?: string;
  /** Of all its models, exported or not. */
  readonly fingerprint: string;
  /** The names of the projects that it imports from, directly or not. */
  readonly upstream: readonly string[];
  readonly exportedEntities: readonly string[];
  /** Those, and the others that its exported marts are made from. */
  readonly entities: readonly Entity[];
  readonly relationships: readonly Relationship[];
  readonly marts: readonly MartDeclaration[];
  /** Each after those that it is computed from. */
  readonly metrics: readonly Metric[];
}

/** The file spells a type as models do. Anything else is left alone. */
function encodeType(value: object): object | undefined {
  const type = value as DataType;
  if (type.kind === "list" && type.vector) return { kind: "vector", ...type.vector };
  const isRenamed = type.kind === "utf8" || type.kind === "json" || "bits" in type || "element" in type;
  return isRenamed ? { kind: modelTypeName(type) } : undefined;
}

function decodeType(value: object): DataType | undefined {
  const { kind, ...rest } = value as { kind?: string; scalar: "float32" | "float16"; dimensions: number };
  if (kind === "vector") return vector(rest.scalar, rest.dimensions);
  if (kind === undefined || Object.keys(rest).length > 0) return undefined;
  return kind === "names" ? NAMES : parseModelType(kind);
}

// JSON has no maps, and a place in the exporter's files means nothing to an importer.
function encode(value: unknown): unknown {
  if (value instanceof Map) return { $map: Array.from(value, encode) };
  if (Array.isArray(value)) return value.map(encode);
  if (typeof value !== "object" || value === null) return value;
  // An importer checks an expression again, from its syntax.
  if ("tree" in value && value.tree) return encode({ ...value, tree: undefined });
  const members = Object.entries(encodeType(value) ?? value).map(([key, member]) => [key, encode(member)]);
  if (!("span" in value)) return Object.fromEntries(members);
  return { ...Object.fromEntries(members), span: undefined, path: undefined, $placed: true };
}

function decode(value: unknown, place: Place): unknown {
  if (Array.isArray(value)) return value.map((member) => decode(member, place));
  if (typeof value !== "object" || value === null) return value;
  if ("$map" in value) return new Map(decode(value.$map, place) as [unknown, unknown][]);
  const type = decodeType(value);
  if (type) return type;
  const { $placed, ...members } = Object.fromEntries(
    Object.entries(value).map(([key, member]) => [key, decode(member, place)]),
  );
  if ("expr" in members && "names" in members) {
    const { expr, names } = members as Omit<TypedExpression, "tree">;
    return { ...members, tree: checkExpression(expr, (name) => names.get(name)).typed?.tree };
  }
  return $placed ? { ...members, span: place.span, path: place.path } : members;
}

export function writeExport(exported: ExportedProject): string {
  const project = encode(exported);
  const file = { export_version: EXPORT_VERSION, checksum: sha256(JSON.stringify(project)), project };
  return `${JSON.stringify(file, undefined, 2)}\n`;
}

/** The project, with everything in it placed at `place`; or why the text cannot be used. */
export function readExport(text: string, place: Place): ExportedProject | string {
  let file: { export_version?: unknown; checksum?: unknown; project?: unknown } | null;
  try {
    file = JSON.parse(text.replace(/^\uFEFF/, ""));
  } catch {
    return "it is not JSON";
  }
  if (file?.export_version === undefined) return "it is not a project's `compiled/models/export.json`";
  if (file.export_version !== EXPORT_VERSION) return "another version of ferryc wrote it";
  // The checksum is what vouches for the shape.
  if (file.checksum !== sha256(JSON.stringify(file.project ?? null))) return "it has changed since it was compiled";
  return decode(file.project, place) as ExportedProject;
}
