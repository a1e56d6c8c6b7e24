import { asText, floatToDecimal } from "../conversions/index.js";
import { call, cast, constant, type Fragment, helper } from "../fragments/index.js";
import type { Typed } from "../typed/index.js";
import { UTF8, UUID } from "../types/index.js";
import type { Argument, FunctionGroup } from "./function-spec.js";

// Users store these ids, so what is hashed here can never change.
export function identity(value: Argument): Fragment {
  switch (value.type.kind) {
    case "json":
      return helper("json_identity", value);
    case "float":
    case "decimal":
      return cast(call("trim_scale", value.type.kind === "float" ? floatToDecimal(value) : value), UTF8);
    default:
      return asText(value, value.type);
  }
}

function mayBeNull(value: Typed): boolean {
  return value.nullable || value.type.kind === "json";
}

export const ID_FUNCTIONS: FunctionGroup = {
  uuid_of: {
    parameters: { tag: "text", x: "any", "more…": "any" },
    returns: (args) => ({ type: UUID, nullable: args.some(mayBeNull) }),
    lower: (args) => helper("hashed_uuid", ...args.map(identity)),
    doc: "A UUID that depends [only on the arguments](expressions.md#stable-ids), so that remapped ids still join. Null if any is null.",
    examples: {
      "uuid_of('user', 7)": "688faff1-4883-85d6-af5b-4be9688ef869",
      "uuid_of('user', 7) == uuid_of('user', 7.0)": "t",
      "uuid_of('user', null)": null,
    },
  },
  // Its numbers are kept on the sink, so it is a flow's scope that checks a call of it.
  id_of: {
    parameters: { tag: "literal", x: "any" },
    returns: () => ({
      problem: "`id_of` cannot be used here, where no number can be handed out",
      help: "use it in a target's column, or use `uuid_of`, which works anywhere",
    }),
    doc: "A positive `int64` for that tag and value, [the same wherever it is asked for](references.md), as in `id_of('user', user_id)`. Values compare as for `uuid_of`. Null if `x` is null.",
    examples: {},
  },
  sha256: {
    parameters: { x: "any" },
    returns: ([x]) => ({ type: UTF8, nullable: mayBeNull(x) }),
    lower([x]) {
      const bytes = x.type.kind === "binary" ? x : call("convert_to", asText(x, x.type), constant("UTF8"));
      return call("encode", call("sha256", bytes), constant("hex"));
    },
    doc: "The SHA-256 of bytes, or of `string(x)` in UTF-8, as lowercase hex.",
    examples: { "left(sha256('a'), 16)": "ca978112ca1bbdca" },
  },
};
