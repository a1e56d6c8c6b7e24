import type { DataType } from "../../../runtime/plan/index.js";
import { bind, call, caseWhen, cast, constant, type Fragment, helper, infix, PRECEDENCE } from "../fragments/index.js";
import { isScalar, UTF8 } from "../types/index.js";
import { type Conversion, rejecting } from "./conversion.js";
import { asJson } from "./json-conversion.js";
import { fit, roundToFit } from "./number-conversion.js";
import { atZone } from "./time-conversion.js";

/** What `string()` gives, and hex for bytes. */
export function asText(value: Fragment, type: DataType): Fragment {
  switch (type.kind) {
    case "utf8":
    case "enum":
      return value;
    case "timestamp":
      return type.zone === undefined
        ? helper("time_text", value, constant(""))
        : helper("time_text", atZone(value, "UTC"), constant("Z"));
    case "binary":
      return call("encode", value, constant("hex"));
    case "json":
      return helper("json_to_text", value);
    default:
      return cast(isScalar(type) ? value : asJson(value, type), UTF8);
  }
}

/** Reads text strictly. */
export function fromText(to: DataType): Conversion | undefined {
  const strict = (apply: Conversion["apply"]): Conversion => rejecting("text of any other form is rejected", apply);
  switch (to.kind) {
    case "int":
      return strict((value) =>
        to.bits === 64 && to.signed ? helper("text_to_int", value) : fit(helper("text_to_whole", value), to),
      );
    case "float":
    case "decimal":
      return strict((value) => roundToFit(helper("text_to_decimal", value), to));
    case "bool":
    case "uuid":
    case "date":
    case "json": {
      const name = `text_to_${to.kind}` as const;
      return strict((value) => helper(name, value));
    }
    case "timestamp":
      return strict((value) => {
        const instant = helper("text_to_instant", value, constant(to.zone ?? "UTC"));
        return to.zone === undefined ? atZone(instant, "UTC") : instant;
      });
    case "native":
      return toNative(to.name);
    default:
      return undefined;
  }
}

// An explicit cast would cut or pad a value to the stated length, so the length is left to the column to enforce.
// But a column of characters cuts an excess of spaces silently.
function toNative(name: string): Conversion {
  const unbounded = name
    .replace(/^(character varying|varchar) ?\(.*\)/i, "varchar")
    .replace(/^(character|char|bpchar)( ?\(.*\))?(?=$|\[)/i, "bpchar")
    .replace(/^(bit varying|varbit|bit)( ?\(.*\))?(?=$|\[)/i, "varbit");
  const apply = (value: Fragment): Fragment => cast(value, { kind: "native", name: unbounded });
  const length = /^(varchar|bpchar)$/.test(unbounded) ? /\d+/.exec(name)?.[0] : undefined;
  if (length === undefined) return { rejects: false, isCast: unbounded === name, apply };
  const ifShort = (text: Fragment): Fragment =>
    caseWhen([[infix(call("length", text), "<=", constant(Number(length)), PRECEDENCE.compare), text]]);
  return { rejects: true, apply: (value) => apply(bind(value, ifShort)) };
}
