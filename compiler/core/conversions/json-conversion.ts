import type { DataType } from "../../../runtime/plan/index.js";
import { bind, call, cast, constant, type Fragment, helper } from "../fragments/index.js";
import { isHeldAsJsonb, JSON_TYPE, UTF8 } from "../types/index.js";
import { type Conversion, rejecting } from "./conversion.js";
import { mapList } from "./map-list.js";
import { fit } from "./number-conversion.js";
import { atZone } from "./time-conversion.js";

/** The value in relaxed Extended JSON. Text becomes a string, and is not parsed. */
export function asJson(value: Fragment, type: DataType): Fragment {
  if (isHeldAsJsonb(type)) return value;
  if (!needsTags(type)) return call("to_jsonb", value);
  switch (type.kind) {
    case "list":
      // An array of several dimensions keeps its shape, in Postgres's own JSON.
      return bind(value, (list) =>
        call(
          "coalesce",
          mapList(list, type, JSON_TYPE, (element) => asJson(element, type.element)),
          call("to_jsonb", list),
        ),
      );
    case "float":
      return helper("float_json", cast(value, UTF8));
    case "decimal":
      return helper("number_json", value, constant("$numberDecimal"));
    default:
      return helper(type.kind === "binary" ? "binary_json" : "instant_json", value);
  }
}

/** What Postgres's own `to_jsonb` turns into that same JSON, as a member of a row too. */
export function readyForJson(value: Fragment, type: DataType): Fragment {
  return needsTags(type) ? asJson(value, type) : value;
}

function needsTags(type: DataType): boolean {
  if (type.kind === "list") return needsTags(type.element);
  return type.kind === "timestamp" ? type.zone !== undefined : ["float", "decimal", "binary"].includes(type.kind);
}

/** From `json` to a scalar other than text. */
export function fromJson(to: DataType): Conversion | undefined {
  const unwrapped = (apply: Conversion["apply"]): Conversion =>
    rejecting("a value of another kind, or one that would be rounded, is rejected", apply);
  switch (to.kind) {
    case "int":
      return unwrapped((value) => fit(helper("json_to_whole", value), to));
    case "float":
      return unwrapped((value) => helper(`json_to_float${to.bits}`, value));
    case "decimal":
      return unwrapped((value) => {
        const number = helper("json_to_decimal", value);
        return to.digits ? fit(helper("in_scale", number, constant(to.digits.scale)), to) : number;
      });
    case "bool":
    case "uuid":
    case "date": {
      const name = `json_to_${to.kind}` as const;
      return unwrapped((value) => helper(name, value));
    }
    case "binary":
      return unwrapped((value) => helper("json_binary", value));
    case "timestamp":
      return unwrapped((value) => {
        const instant = helper("json_to_instant", value, constant(to.zone ?? "UTC"));
        return to.zone === undefined ? atZone(instant, "UTC") : instant;
      });
    default:
      return undefined;
  }
}
