import type { Decoder } from "./decoder.js";
import type { Inbox } from "./inbox.js";
import { DELETE, INSERT, MESSAGE_AT, TEXT, TRUNCATE, UNCHANGED, UPDATE } from "./pgoutput.js";

/**
 * Takes the frame at the start of the inbox as it arrives, and decodes its message without the values that are no part
 * of a key. So a row of any size needs little memory. `more` waits for the inbox.
 */
export async function decodeLongFrame(inbox: Inbox, decoder: Decoder, more: () => Promise<void>): Promise<void> {
  let remaining = 1 + inbox.bytes.readUInt32BE(inbox.start + 1);
  const kept: Buffer[] = [];
  const skip = async (count: number): Promise<void> => {
    remaining -= count;
    let left = count;
    while (left > inbox.end - inbox.start) {
      left -= inbox.end - inbox.start;
      inbox.start = inbox.end;
      await more();
    }
    inbox.start += left;
  };
  const take = async (count: number): Promise<Buffer> => {
    while (inbox.end - inbox.start < count) await more();
    remaining -= count;
    return Buffer.from(inbox.bytes.subarray(inbox.start, (inbox.start += count)));
  };
  const keep = async (count: number): Promise<Buffer> => kept[kept.push(await take(count)) - 1]!;

  await skip(MESSAGE_AT);
  const [kind] = await keep(1);
  if (kind === TRUNCATE) await keep(remaining);
  else if (kind !== INSERT && kind !== UPDATE && kind !== DELETE) return skip(remaining);
  const oid = remaining > 0 ? (await keep(4)).readUInt32BE() : 0;
  while (remaining > 0) {
    const count = (await keep(3)).readUInt16BE(1);
    for (let column = 0; column < count; column += 1) {
      const mark = await keep(1);
      if (mark[0] !== TEXT) continue;
      if (decoder.isKeyColumn(oid, column)) {
        await keep((await keep(4)).readUInt32BE());
      } else {
        mark[0] = UNCHANGED;
        await skip((await take(4)).readUInt32BE());
      }
    }
  }
  decoder.message(Buffer.concat(kept), 0);
}
