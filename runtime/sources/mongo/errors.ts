import { MongoError, MongoNetworkError, MongoServerError, MongoServerSelectionError } from "mongodb";
import { EXIT, FerryError } from "../../common/index.js";
import { TOO_MANY_REQUESTS } from "./throttling.js";

export const NO_MAJORITY_YET = 134;
export const NOT_PRIMARY = 10107;

/** https://www.mongodb.com/docs/manual/reference/error-codes/ */
const PASSING = new Set([
  6, // HostUnreachable
  7, // HostNotFound
  43, // CursorNotFound
  50, // MaxTimeMSExpired, which Cosmos DB gives when its own retries of a throttled request run out
  89, // NetworkTimeout
  91, // ShutdownInProgress
  133, // FailedToSatisfyReadPreference
  NO_MAJORITY_YET,
  136, // CappedPositionLost
  175, // QueryPlanKilled
  189, // PrimarySteppedDown
  237, // CursorKilled
  262, // ExceededTimeLimit
  9001, // SocketException
  NOT_PRIMARY,
  11600, // InterruptedAtShutdown
  11601, // Interrupted
  11602, // InterruptedDueToReplStateChange
  13435, // NotPrimaryNoSecondaryOk
  13436, // NotPrimaryOrSecondary
  TOO_MANY_REQUESTS,
]);

const INVALID_OPTIONS = 72;
const UNAUTHORIZED = 13;
const AUTHENTICATION_FAILED = 18;

export function isUnauthorized(error: unknown): boolean {
  return error instanceof MongoServerError && error.code === UNAUTHORIZED;
}

/** Whether the server understood a request and will not do it, as an imitation of MongoDB may not. */
export function isRefusal(error: unknown): boolean {
  return error instanceof MongoServerError && !isTransient(error);
}

export function unlessRefused<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: unknown) => (isRefusal(error) ? undefined : Promise.reject(error)));
}

/** The driver says so only in words, whichever error it wraps them in. */
function isTooOld(error: unknown): boolean {
  return error instanceof MongoError && /reports (maximum )?wire version/.test(error.message);
}

export function isTransient(error: unknown): boolean {
  if (isTooOld(error)) return false;
  if (error instanceof FerryError) return isTransient(error.cause);
  if (error instanceof MongoServerError) {
    // A router or a new primary may not have heard of a cluster time yet that another process got.
    if (error.code === INVALID_OPTIONS) return /afterClusterTime.* must not be greater/.test(error.message);
    return PASSING.has(Number(error.code)) || error.hasErrorLabel("ResumableChangeStreamError");
  }
  return error instanceof MongoNetworkError || error instanceof MongoServerSelectionError;
}

/** Words a driver's error for the user. What the server will not let us read is refused. */
export function readError(entity: string, error: unknown): unknown {
  if (!(error instanceof MongoError)) return error;
  const message = `cannot read \`${entity}\`: ${error.message}`;
  const problem = isRefusal(error)
    ? { code: "F0408", exit: EXIT.refused, help: "the user needs the `read` role, and a view's pipeline must work" }
    : { code: "F0501", exit: EXIT.cannotConnect, help: helpToReach(error) };
  return new FerryError({ ...problem, message }, { cause: error });
}

export function connectError(name: string, cause: unknown): FerryError {
  const said = cause instanceof Error ? cause.message : String(cause);
  const why = isTooOld(cause) ? "the server is older than MongoDB 4.4, the first that ferryc reads" : said;
  const message = `cannot connect to \`${name}\`: ${why}`;
  return new FerryError({ code: "F0501", exit: EXIT.cannotConnect, message, help: helpToReach(cause) }, { cause });
}

function helpToReach(error: unknown): string {
  if (isTooOld(error)) return "dump it with the mongodump of its own version, and read that folder as a `file` source";
  const code = error instanceof MongoServerError ? error.code : undefined;
  if (code === AUTHENTICATION_FAILED)
    return "check the user and password in the connection's `url`, and its `authSource`";
  if (code === TOO_MANY_REQUESTS) return "raise the account's throughput, or lower `workers`";
  return "check the connection's `url`, and that the server is up and can be reached";
}
