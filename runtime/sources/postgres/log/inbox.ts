import type { Duplex } from "node:stream";

/** Enough for a full part of narrow rows. Beyond it the server is made to wait. */
const READ_AHEAD_BYTES = 4 * 2 ** 20;
// The server sends each message by itself, and waking for each costs both ends more than its content does. So after this
// many small reads within one rest's time, the socket rests, and the kernel gathers what comes meanwhile.
const SMALL_READS = 16;
const SMALL_READ_BYTES = 16 * 1024;
const REST_MS = 20;

/** What a socket has received and nobody has read yet: `bytes` from `start` up to `end`, to be read in place. */
export class Inbox {
  bytes = Buffer.allocUnsafe(2 * READ_AHEAD_BYTES);
  start = 0;
  end = 0;
  readonly #socket: Duplex;
  /** What has come in this turn of the event loop. With TLS, one read gives a packet for each message. */
  #turnBytes = 0;
  #smallReads = { count: 0, since: 0 };
  #isResting = false;
  #wake: (() => void) | undefined;
  #failure: { readonly error: unknown } | undefined;

  constructor(socket: Duplex) {
    this.#socket = socket;
    socket.on("data", (packet: Buffer) => this.#add(packet));
  }

  /** From now on every wait throws this. */
  fail(error: unknown): void {
    this.#failure ??= { error };
    this.#wake?.();
  }

  throwIfFailed(): void {
    if (this.#failure) throw this.#failure.error;
  }

  /** Waits for more bytes, for at most `ms`. They may move those that are there. */
  async more(ms: number): Promise<void> {
    this.throwIfFailed();
    if (!this.#isResting) this.#socket.resume();
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
      timer = setTimeout(resolve, ms);
    });
    clearTimeout(timer);
    this.#wake = undefined;
    this.throwIfFailed();
  }

  /** Lets the server go on if there is room. */
  readAhead(): void {
    if (!this.#isResting && this.end - this.start < READ_AHEAD_BYTES) this.#socket.resume();
  }

  #add(packet: Buffer): void {
    if (this.start === this.end) this.start = this.end = 0;
    if (this.end + packet.length > this.bytes.length) {
      const needed = this.end - this.start + packet.length;
      const target = needed > this.bytes.length ? Buffer.allocUnsafe(2 * needed) : this.bytes;
      this.end = this.bytes.copy(target, 0, this.start, this.end);
      this.start = 0;
      this.bytes = target;
    }
    this.bytes.set(packet, this.end);
    this.end += packet.length;
    if (this.end - this.start >= READ_AHEAD_BYTES) this.#socket.pause();
    if (this.#turnBytes === 0) setImmediate(() => this.#endTurn());
    this.#turnBytes += packet.length;
  }

  #endTurn(): void {
    const now = performance.now();
    if (now - this.#smallReads.since > REST_MS) this.#smallReads = { count: 0, since: now };
    if (this.#turnBytes < SMALL_READ_BYTES && ++this.#smallReads.count === SMALL_READS) this.#rest();
    this.#turnBytes = 0;
    this.#wake?.();
  }

  #rest(): void {
    this.#isResting = true;
    this.#socket.pause();
    setTimeout(() => {
      this.#isResting = false;
      if (this.#wake) this.#socket.resume();
      else this.readAhead();
    }, REST_MS);
  }
}
