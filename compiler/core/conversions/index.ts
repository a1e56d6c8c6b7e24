// The conversion table: for each pair of types, what may be lost, whether a value can be rejected, and the SQL.
// The checker reads the first two, and lowering the last.

export { UNCHANGED } from "./conversion.js";
export { findConversion } from "./find-conversion.js";
export { asJson, readyForJson } from "./json-conversion.js";
export { ELEMENT, mapList, rowsOf } from "./map-list.js";
export { changeSign, fit, floatToDecimal } from "./number-conversion.js";
export { readHeld } from "./read-held.js";
export { asText } from "./text-conversion.js";
export { atZone } from "./time-conversion.js";
