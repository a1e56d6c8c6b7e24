import type { DataType } from "../../../runtime/plan/index.js";
import { call, cast, helper, NULL } from "../fragments/index.js";
import { isHeldAsJsonb, isNumber, isScalar, isText, isTime, JSON_TYPE, sameType } from "../types/index.js";
import { type Conversion, rejecting, safe, UNCHANGED } from "./conversion.js";
import { exactConversion } from "./exact-conversion.js";
import { asJson, fromJson } from "./json-conversion.js";
import { mapList } from "./map-list.js";
import { numberConversion } from "./number-conversion.js";
import { readHeld } from "./read-held.js";
import { asText, fromText } from "./text-conversion.js";
import { timeConversion } from "./time-conversion.js";

/** The conversion table. A pair that it lacks is impossible. `exactly` rejects a value that would be changed. */
export function findConversion(
  from: DataType,
  to: DataType,
  fromBson: boolean = false,
  exactly: boolean = false,
): Conversion | undefined {
  if (sameType(from, to)) return UNCHANGED;
  if (to.kind === "list" && (from.kind === "list" || from.kind === "json")) {
    const each = findConversion(from.kind === "list" ? from.element : JSON_TYPE, to.element, fromBson, exactly);
    return each && listConversion(from, to, each);
  }
  const conversion = wholeConversion(from, to, fromBson);
  return conversion && exactly ? exactConversion(conversion, from, to) : conversion;
}

function wholeConversion(from: DataType, to: DataType, fromBson: boolean): Conversion | undefined {
  if (from.kind === "null") return safe(() => cast(NULL, to));
  if (from.kind === "binary" && to.kind === "utf8") {
    return rejecting("bytes that are not UTF-8 are rejected", (value) => helper("binary_to_text", value));
  }
  if (from.kind === "binary" && to.kind === "uuid") {
    return rejecting("anything but 16 bytes of a known order is rejected", (value) =>
      fromBson ? cast(NULL, to) : helper("binary_to_uuid", value),
    );
  }
  if (from.kind === "uuid" && to.kind === "binary") return safe((value) => call("uuid_send", value));
  if (to.kind === "utf8") return isText(from) ? UNCHANGED : safe((value) => asText(value, from));
  if (to.kind === "json" && isHeldAsJsonb(from)) return UNCHANGED;
  if (to.kind === "json" && from.kind !== "utf8") return safe((value) => asJson(value, from));
  if (isText(from)) return fromText(to);
  if (isNumber(from) && isNumber(to)) return numberConversion(from, to);
  if (isTime(from) && isTime(to)) return timeConversion(from, to);
  return from.kind === "json" ? fromJson(to) : undefined;
}

function listConversion(from: DataType, to: DataType & { kind: "list" }, each: Conversion): Conversion {
  const element = from.kind === "list" ? from.element : JSON_TYPE;
  if (each.isCast && !isHeldAsJsonb(from)) return { ...safe((value) => cast(value, to)), isCast: true };
  const map: Conversion["apply"] = (held) => {
    const converted = each.apply(element.kind === "list" ? readHeld(held, element) : held);
    return isScalar(to.element) ? converted : asJson(converted, to.element);
  };
  return {
    loss: each.loss ?? (from.kind === "json" ? "anything but an array is rejected" : undefined),
    rejects: true,
    apply: (value) => mapList(value, from, to.element, map, each.rejects),
  };
}
