// Postgres expressions as fragments: `Code` with a precedence, so that operators add parentheses only where they are
// needed. Nothing here knows of the expression language.

export {
  atom,
  bracketed,
  columnOf,
  type Fragment,
  fragment,
  joined,
} from "./fragment.js";
export { helperFunctions } from "./helper-functions.js";
export {
  and,
  arrayOf,
  bind,
  byCodePoint,
  call,
  caseWhen,
  cast,
  constant,
  GIVEN,
  helper,
  infix,
  is,
  NULL,
  once,
  operand,
  or,
  PRECEDENCE,
  subquery,
} from "./postgres.js";
