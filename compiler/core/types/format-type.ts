import type { DataType } from "../../../runtime/plan/index.js";

/** A type as `type:` writes it. Structs, enums and `null` cannot be written there, and are only described. */
export function formatType(type: DataType): string {
  switch (type.kind) {
    case "int":
      return `${type.signed ? "int" : "uint"}${type.bits}`;
    case "float":
      return `float${type.bits}`;
    case "decimal":
      return type.digits ? `decimal(${type.digits.precision},${type.digits.scale})` : "decimal";
    case "timestamp":
      return type.zone === undefined ? "timestamp" : `timestamp(${type.zone})`;
    case "list":
      return type.vector
        ? `vector(${type.vector.scalar}, ${type.vector.dimensions})`
        : `list(${formatType(type.element)})`;
    case "struct":
      return `struct(${type.fields.map((field) => `${field.name}: ${formatType(field.type)}`).join(", ")})`;
    case "native":
    case "enum":
      return `${type.kind}(${type.name})`;
    default:
      return type.kind;
  }
}
