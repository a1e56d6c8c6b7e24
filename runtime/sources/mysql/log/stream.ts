import { randomInt } from "node:crypto";
import { errorNumber, LostConnection, type Server } from "../connect/index.js";
import { lostLog } from "./followed.js";
import type { Place } from "./position.js";

const HEARTBEAT_NS = 250_000_000;
const SILENCE_MS = 60_000;
const CANNOT_READ_LOG = 1236;
const HEADER = 19;
const CHECKSUM = 4;
export const FORMAT_DESCRIPTION = 15;

/** A server sends its log only to a replica that says it knows of checksums, and of MariaDB's GTIDs. */
const AS_REPLICA = `SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', @mariadb_slave_capability = 4,
  @master_heartbeat_period = ${HEARTBEAT_NS}, @source_heartbeat_period = ${HEARTBEAT_NS}`;

export interface LogEvent {
  readonly type: number;
  /** Since 1970, by the server's clock. */
  readonly seconds: number;
  /** Where it ends in its file, modulo 2³². It is 0 for one that the server made up. */
  readonly end: number;
  readonly flags: number;
  readonly body: Buffer;
  /** That of its file, as in `Position`. */
  readonly stamp: string;
}

/** The events from a place on, as they arrive. An idle server sends heartbeats. It ends only by throwing. */
export async function* eventsFrom(
  server: Server,
  from: Place,
  signal: AbortSignal,
): AsyncGenerator<readonly LogEvent[]> {
  const session = await server.connect();
  const watch = (): NodeJS.Timeout => setTimeout(() => session.close(), SILENCE_MS);
  let silence = watch();
  try {
    await session.query(AS_REPLICA);
    const [[uuid] = []] = session.isMariadb ? [] : await session.query("SELECT @@server_uuid");
    let [checksum, stamp] = [0, ""];
    for await (const { bytes, starts } of session.binlog(requestOf(from), signal)) {
      clearTimeout(silence);
      yield starts.map((start) => {
        const event = bytes.subarray(start + 1, start + 1 + bytes.readUInt32LE(start + 10));
        const [seconds, type] = [event.readUInt32LE(0), event[4]!];
        if (type === FORMAT_DESCRIPTION) {
          checksum = event.at(-CHECKSUM - 1) === 1 ? CHECKSUM : 0;
          stamp = `${uuid ?? event.readUInt32LE(5)} ${seconds}`;
        }
        const body = event.subarray(HEADER, event.length - checksum);
        return { type, seconds, end: event.readUInt32LE(13), flags: event.readUInt16LE(17), body, stamp };
      });
      silence = watch();
    }
    throw new LostConnection("the server stopped sending its binlog");
  } catch (error) {
    if (errorNumber(error) !== CANNOT_READ_LOG) throw error;
    // The rest of the server's message may quote the bytes of an event.
    const reason = (error as Error).message.split(";")[0];
    throw lostLog(
      server,
      `it cannot be read on from ${from.file}, as after a purge, a restore or a failover (${reason})`,
    );
  } finally {
    clearTimeout(silence);
    session.close();
  }
}

/** The stamp of a place's file. */
export async function stampAt(server: Server, place: Place, signal: AbortSignal): Promise<string> {
  for await (const events of eventsFrom(server, place, signal)) {
    const description = events.find(({ type }) => type === FORMAT_DESCRIPTION);
    if (description) return description.stamp;
  }
  throw new Error("a binlog had no description");
}

function requestOf({ file, offset }: Place): Buffer {
  const request = Buffer.alloc(10);
  request.writeUInt32LE(offset);
  // A server drops any other replica that has the same id.
  request.writeUInt32LE(randomInt(2 ** 31, 2 ** 32), 6);
  return Buffer.concat([request, Buffer.from(file)]);
}
