import type { DataType } from "../../../runtime/plan/index.js";
import type { Code } from "../../sql/index.js";
import type { Kind, Semantics } from "../coercions/index.js";
import type { Dialect } from "../dialects/index.js";
import type { Fragment } from "../fragments/index.js";
import type { Call, Facts, Operand, Problem, Typed } from "../typed/index.js";

/**
 * What an argument must be. A `Kind` is checked, and unwrapped from `json`, before `returns` sees it; `count` is
 * a whole number, `literal` is text in quotes, `zone` is a time zone in quotes, and `path` is a field.
 */
export type ParameterKind = Kind | "any" | "count" | "literal" | "zone" | "path";

/** A call as it was written. */
export interface WrittenCall {
  readonly name: string;
  /** As a rejection quotes it. */
  readonly text: string;
  /** Those of the language that it is written in. */
  readonly semantics: Semantics;
}

/** The arguments, of which every function but `array` and `object` has at least one. */
export type Arguments = readonly [Operand, ...Operand[]];

/** What a call gives. Unless it says otherwise, it takes the arguments as they are, and is null if one of them is. */
export type Result = Pick<Call, "type"> & Partial<Omit<Call, "kind" | "fn">>;

/** An operand's SQL, with what is known of it. */
export interface Argument extends Fragment, Pick<Facts, "type" | "nullable" | "isWhole"> {
  /** For a path inside a value: true where it is missing, and not merely null. */
  readonly absent?: Fragment;
}

export type LoweredArguments = readonly [Argument, ...Argument[]];

export type Standalone = (args: readonly Code[], dialect: Dialect, call: Pick<Call, "type" | "options">) => Code;

export interface FunctionSpec {
  /** In order. A name that ends in `?` is optional, and one that ends in `…` takes any number of arguments. */
  readonly parameters: Readonly<Record<string, ParameterKind>>;
  /** How many arguments a `…` allows in all, if its SQL takes more than a Postgres function does. */
  readonly maxArguments?: number;
  /** What to write, for a call with the wrong number of arguments, if the signature does not say enough. */
  readonly usage?: string;
  readonly aliases?: readonly string[];
  /** The type, or the rule that finds it. A rule may also give another expression to stand for the call. */
  readonly returns: DataType | ((args: Arguments, call: WrittenCall) => Result | Typed | Problem);
  /** A flow's SQL, which never raises. Absent if `returns` always gives another expression. */
  readonly lower?: (args: LoweredArguments, call: Call) => Fragment;
  /** Cheaper SQL, if there is any, for rows that the call's failures have not rejected. On any other it may raise. */
  readonly lowerAccepted?: (args: LoweredArguments, call: Call) => Fragment | undefined;
  /** What it gives with no arguments at all, if it may have none. */
  readonly empty?: Typed;
  /** A model's SQL, which needs no helper. Each argument is whole, and so is the result. Without it, only flows have it. */
  readonly standalone?: Standalone;
  /** Why DuckDB and Trino are refused it, if they are. */
  readonly postgresOnly?: "no form" | "through a float";
  /** `returns` always gives another expression, which models have too. */
  readonly isShorthand?: true;
  /** Its result is one of its arguments, and so has the right SQL type already. */
  readonly givesAnArgument?: true;
  readonly doc: string;
  /** Each expression with its result as Postgres prints it. Tests run them all. */
  readonly examples: Readonly<Record<string, string | null | typeof REJECTED>>;
}

export const REJECTED = false;

/** The part of an entry that several functions may share. */
export type Behaviour = Omit<FunctionSpec, "doc" | "examples">;

export type FunctionGroup = Readonly<Record<string, FunctionSpec>>;
