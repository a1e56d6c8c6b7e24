import type { PlanInput } from "../../plan/index.js";
import { NeedsStaging } from "../../postgres/index.js";
import { COPY_HEADER } from "../binary-copy.js";
import { collectYoungGarbage } from "../collect-garbage.js";
import { RowWriter } from "../row-writer.js";
import type { Batch } from "../source.js";
import { plainInput } from "./row-batch.js";

const TRAILER_BYTES = 2;
const BYTES_BETWEEN_COLLECTIONS = 4 * 2 ** 20;

/** What `Source.copyOut` gives for these batches. A value that does not fit sends the range through staging. */
export async function* copyStream(input: PlanInput, batches: AsyncIterable<Batch>): AsyncGenerator<Uint8Array> {
  const writer = RowWriter.withoutPositions(plainInput(input));
  let uncollected = 0;
  yield COPY_HEADER;
  for await (const batch of batches) {
    if (batch.unreadable.length > 0) throw new NeedsStaging();
    const [table] = writer.encode(() => batch.write(0, batch.size, writer));
    if (!(table?.data instanceof Uint8Array) || table.misfits.length > 0) throw new NeedsStaging();
    yield table.data.subarray(COPY_HEADER.length, -TRAILER_BYTES);
    uncollected += table.data.length;
    if (uncollected < BYTES_BETWEEN_COLLECTIONS) continue;
    collectYoungGarbage();
    uncollected = 0;
  }
  yield Buffer.alloc(TRAILER_BYTES, 0xff);
}
