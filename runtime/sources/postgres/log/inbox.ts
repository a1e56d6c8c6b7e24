import type { Duplex } from "node:stream";

/** Enough for a full part of narrow rows. Beyond it the server is made to wait. */
const READ_AHEAD_BYTES = 4 * 2 ** 20;

/** What a socket has received and nobody has read yet: `bytes` from `start` up to `end`, to be read in place. */
export class Inbox {
  bytes = Buffer.allocUnsafe(2 * READ_AHEAD_BYTES);
  start = 0;
  end = 0;
  readonly #socket: Duplex;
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
    this.#socket.resume();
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
    if (this.end - this.start < READ_AHEAD_BYTES) this.#socket.resume();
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
    this.#wake?.();
  }
}
