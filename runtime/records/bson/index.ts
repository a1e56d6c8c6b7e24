// BSON, read in place: no value becomes an object.

export * from "./bson.js";
export { checkDocument, LimitError, tooDeep, tooLarge } from "./check-document.js";
export { DAY_MS, fitsPostgres, parseIsoDate, writeIsoDate } from "./dates.js";
export { decimalAt, EXPONENT_BIAS, MAX_DIGITS, writeShortDecimal } from "./decimal128.js";
export { hashWith, NameTable } from "./name-table.js";
export { pathText, stepText } from "./path-text.js";
