import { FerryError } from "../../../common/index.js";

/** What the server answered a statement with. */
export class ServerError extends Error {
  readonly errno: number;

  constructor(errno: number, message: string) {
    super(message);
    this.errno = errno;
  }
}

export class LostConnection extends Error {}

/** Too many connections, a shutdown, a network fault, a lock's timeout, a deadlock, a killed statement or session, an idle one. */
const PASSING_NUMBERS = new Set([1040, 1203, 1053, 1158, 1159, 1160, 1161, 1205, 1213, 1317, 1927, 3169, 4031]);
const PASSING_CODES =
  /^(ECONNRESET|ECONNREFUSED|ETIMEDOUT|EPIPE|E(HOST|NET)UNREACH|EAI_AGAIN|PROTOCOL_CONNECTION_LOST)$/;

function causeOf(error: unknown): unknown {
  return error instanceof FerryError ? error.cause : error;
}

/** The server's number for an error, if it is the server's. */
export function errorNumber(error: unknown): number | undefined {
  const cause = causeOf(error);
  return cause instanceof Error && "errno" in cause && Number(cause.errno) > 0 ? Number(cause.errno) : undefined;
}

export function isTransient(error: unknown): boolean {
  const cause = causeOf(error);
  if (cause instanceof LostConnection || PASSING_NUMBERS.has(errorNumber(cause) ?? 0)) return true;
  return cause instanceof Error && "code" in cause && PASSING_CODES.test(String(cause.code));
}
