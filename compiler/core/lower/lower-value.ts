import { trusted } from "../../sql/index.js";
import { asText, findConversion, rowsOf, UNCHANGED } from "../conversions/index.js";
import { atom, columnOf, constant, type Fragment, PRECEDENCE } from "../fragments/index.js";
import { FUNCTIONS } from "../functions/index.js";
import { hasSome, type Remembered, triedBy, type Typed } from "../typed/index.js";
import { formatType, isNumber } from "../types/index.js";
import { lowerOperation } from "./flow-operators.js";
import { lowerTry } from "./lower-try.js";
import { lowerMember } from "./member.js";
import { lowering, type Value } from "./walk.js";

/** A flow's value alone, without its checks. */
export const lowerValue: Remembered<Typed, Value> = lowering({
  literal({ literal: text, type }) {
    if (!isNumber(type)) return constant(text);
    return atom(trusted(text), text.startsWith("-") ? PRECEDENCE.sign : undefined);
  },
  field: ({ field }) => columnOf(field.alias, field.column),
  member(member, lower) {
    const { result, absent } = lowerMember(lower(member.value), member);
    return { ...bare(result), absent };
  },
  operation(operation, lower) {
    const tried = triedBy(operation);
    return bare(tried ? lowerTry(tried, lower) : lowerOperation(operation, operation.args.map(lower)));
  },
  call(call, lower) {
    const [spec, args] = [FUNCTIONS.get(call.fn), call.args.map(lower)];
    if (!spec?.lower || !hasSome(args)) throw new Error(`\`${call.fn}\` has no lowering`);
    return { ...bare(spec.lower(args, call)), accepted: spec.lowerAccepted?.(args, call) };
  },
  convert({ value, type, exactly }, lower) {
    const from = lower(value);
    const conversion = findConversion(from.type, type, value.fromBson, exactly);
    if (!conversion) throw new Error(`${formatType(from.type)} has no conversion to ${formatType(type)}`);
    return conversion === UNCHANGED ? from : bare(conversion.apply(from));
  },
});

/** A result that is one of the operands must not bring along what is known only of that operand. */
function bare({ code, precedence }: Fragment): Fragment {
  return { code, precedence };
}

/** A set-returning call with a row for each element of a list, and none for null or for `json` of another kind. */
export function lowerElements(list: Typed): Fragment {
  return rowsOf(lowerValue(list), list.type);
}

/** As `string()`, and hex for binary. */
export function textOf(value: Value): Fragment {
  return asText(value, value.type);
}
