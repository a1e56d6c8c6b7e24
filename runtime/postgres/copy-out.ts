import { addAbortSignal, Readable } from "node:stream";
import type { Client } from "pg";
import { sqlState } from "./errors.js";

const COPY_DATA = "d".charCodeAt(0);
const HEADER_BYTES = 5;
/** The server writes 8 KiB at a time, and each piece passed on costs its reader a write of its own. */
const PIECE_BYTES = 256 * 1024;
const READ_AHEAD_BYTES = 1024 * 1024;

/** One that has no socket of its own. */
interface CopyingClient {
  copyOut(statement: string): AsyncIterable<Buffer>;
}

/**
 * The bytes of one `COPY … TO STDOUT`, read no faster than they are taken. It throws rather than end early. A client
 * whose copy is abandoned can only be ended.
 *
 * The server sends a message per row, and an object for each would cost more than all else that a copy does here. So
 * the rows are taken off the socket and packed in place, and the driver gets only the other messages.
 */
export async function* copyOut(client: Client, statement: string, signal: AbortSignal): AsyncGenerator<Buffer> {
  signal.throwIfAborted();
  if ("copyOut" in client) return yield* (client as CopyingClient).copyOut(statement);
  const socket = client.connection.stream;
  const drivers = socket.listeners("data") as ((bytes: Buffer) => void)[];
  const output = new Readable({ highWaterMark: READ_AHEAD_BYTES, read: () => void socket.resume() });
  const split = messageSplitter((bytes) => {
    for (const driver of drivers) driver(bytes);
  });
  let gathered: Buffer[] = [];
  let gatheredBytes = 0;
  const flush = (): void => {
    if (gatheredBytes > 0 && !output.push(Buffer.concat(gathered))) socket.pause();
    [gathered, gatheredBytes] = [[], 0];
  };
  socket.removeAllListeners("data").on("data", (packet: Buffer) => {
    const data = split(packet);
    gathered.push(data);
    gatheredBytes += data.length;
    if (gatheredBytes >= PIECE_BYTES) flush();
  });
  let ended = false;
  client.query(statement).then(
    () => {
      ended = true;
      flush();
      output.push(null);
    },
    (error: Error) => {
      // After the server's own error, the connection is still in step.
      ended = sqlState(error) !== undefined;
      output.destroy(error);
    },
  );
  try {
    yield* addAbortSignal(signal, output);
  } finally {
    socket.removeAllListeners("data");
    if (ended) for (const driver of drivers) socket.on("data", driver);
    else socket.destroy();
    socket.resume();
  }
}

/** Takes packets in order, and gives the bodies of each one's CopyData messages. All others go to `forward`. */
function messageSplitter(forward: (bytes: Buffer) => void): (packet: Buffer) => Buffer {
  let partialHeader: Buffer | undefined;
  let isData = false;
  let remaining = 0;
  return (packet) => {
    const bytes = partialHeader ? Buffer.concat([partialHeader, packet]) : packet;
    const others: Buffer[] = [];
    let [read, packed] = [0, 0];
    partialHeader = undefined;
    while (read < bytes.length) {
      if (remaining === 0) {
        if (bytes.length - read < HEADER_BYTES) {
          partialHeader = bytes.subarray(read);
          break;
        }
        isData = bytes[read] === COPY_DATA;
        remaining = 1 + bytes.readUInt32BE(read + 1) - (isData ? HEADER_BYTES : 0);
        if (isData) read += HEADER_BYTES;
      }
      const length = Math.min(remaining, bytes.length - read);
      if (isData) {
        bytes.copyWithin(packed, read, read + length);
        packed += length;
      } else {
        others.push(Buffer.from(bytes.subarray(read, read + length)));
      }
      read += length;
      remaining -= length;
    }
    if (others.length > 0) forward(Buffer.concat(others));
    return bytes.subarray(0, packed);
  };
}
