import {
  convertValue,
  type Semantics,
  toText,
  unify,
  unwrap,
  unwrapCount,
  withoutJsonNull,
} from "../coercions/index.js";
import { checkPattern } from "../functions/index.js";
import { arithmetic, equatable, joinable, withJsonUnwrapped } from "../operators/index.js";
import { parseCastType } from "../types/index.js";
import { readNumber } from "./literals.js";

/** In a flow `7 / 2` is 3, `json` is unwrapped to what its place needs, and what has no result rejects the record. */
export const FLOW_SEMANTICS: Semantics = {
  language: "flows",
  number: readNumber,
  expect: unwrap,
  count: unwrapCount,
  asText: toText,
  joinable,
  nullable: withoutJsonNull,
  unify,
  equatable,
  orderable: withJsonUnwrapped,
  arithmetic,
  cast(operand, typeName, text) {
    const type = parseCastType(typeName);
    return "problem" in type ? type : convertValue(operand, type, text);
  },
  pattern: checkPattern,
};
