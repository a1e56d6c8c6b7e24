// One followed migration as its operator would see it through: the same command again after a signal, and nothing else.
import { setTimeout as sleep } from "node:timers/promises";
import { FAULTS } from "./faults.js";
import { leaveTrail } from "./writers.js";

const PATIENCE_MS = 120_000;
const [UNREACHABLE, INTERRUPTED] = [5, 130];
const UNDEFINED_TABLE = "42P01";

export class Migration {
  /** The faults so far, each with its `kind` and `phase`. */
  struck = [];
  #history = [];
  #background: Promise<unknown>[] = [];
  #follower;
  #cutover;
  #onPacket;
  #began = Date.now();

  constructor(world, sink, dice) {
    Object.assign(this, { world, sink, dice });
    world.onPacket = (packet) => {
      if (this.#follower && packet.bytes.includes("START_REPLICATION")) this.#follower.hasBegun = true;
      this.#onPacket?.(packet);
    };
  }

  follow(args = "follow") {
    this.#follower = this.#start(args);
  }

  /** From here on, a follower that is stopped is not started again: the cutover must do without it. */
  beginCutover() {
    this.#cutover = this.#start("cutover --format json");
  }

  /** Signals the follower, or during a cutover either command. */
  signal(signal) {
    const spares = !this.#cutover || (this.#follower && this.dice.oneIn(4));
    const command = spares ? this.#follower : this.#cutover;
    this.#note(`${signal} to \`${command.args}\``);
    command.child.kill(signal);
    return this.#ended(command);
  }

  /** Waits for the follower to end, which is then no failure. */
  followerEnded() {
    const follower = this.#follower;
    this.#follower = undefined;
    return this.#ended(follower);
  }

  stopFollower(signal) {
    this.#follower.child.kill(signal);
    return this.followerEnded();
  }

  /** Has work go on beside the next faults, until `quiet`. */
  meanwhile = (work) => void this.#background.push(work.catch((error) => error));

  async quiet() {
    for (const error of await Promise.all(this.#background.splice(0))) if (error instanceof Error) throw error;
  }

  /**
   * Inflicts a fault `gap` packets after ferryc has sent one of the `cues`, which is then taken off that list. Gives false
   * if the phase `isOver` before that.
   */
  async strike(kind, { phase, cues, gap, isOver = async () => false }) {
    let cue: string | undefined;
    let inflicting: Promise<unknown> | undefined;
    let packets = 0;
    this.#onPacket = (packet) => {
      cue ??= cues.find((each) => packet.bytes.includes(each));
      if (cue === undefined || packets++ < gap) return;
      this.#onPacket = undefined;
      cues.splice(cues.indexOf(cue), 1);
      this.struck.push({ kind, phase });
      this.#note(`${kind}, ${gap} packets after "${cue}"`);
      inflicting = Promise.resolve(FAULTS[kind].inflict(this, packet));
      inflicting.catch(() => {});
    };
    await this.until(`a moment for "${kind}"`, async () => inflicting !== undefined || (await isOver()));
    this.#onPacket = undefined;
    await inflicting;
    this.#tend();
    return inflicting !== undefined;
  }

  async isLoaded() {
    return (await this.#sinkSays("SELECT bool_and(loaded) FROM _ferry_followed")) === "t";
  }

  /** Waits until a write of now to each source has reached the sink. */
  async caughtUp() {
    const id = await leaveTrail(this.world);
    const arrived = `SELECT true FROM row_trail JOIN document_trail USING (id) WHERE id = '${id}'`;
    await this.until("the follower to catch up", async () => (await this.#sinkSays(arrived)) === "t");
    this.#note("caught up");
  }

  async isCutOver() {
    return this.#cutover.result?.exit === 0 && !this.#follower;
  }

  /** That of the cutover which succeeded. */
  get report() {
    return JSON.parse(this.#cutover.result.stdout);
  }

  async until(what, isDone) {
    for (const deadline = Date.now() + PATIENCE_MS; this.#tend(), !(await isDone()); await sleep(40)) {
      if (Date.now() > deadline) throw this.#failure(`it waited in vain for ${what}`);
    }
  }

  kill() {
    for (const command of [this.#follower, this.#cutover]) command?.child.kill("SIGKILL");
  }

  /** What happened, in order. */
  describe() {
    return this.#history.join("\n");
  }

  #note(what) {
    const line = `${((Date.now() - this.#began) / 1000).toFixed(1)} s: ${what}`;
    this.#history.push(line);
    if (process.env.FERRYC_CHAOS_VERBOSE) console.info(line);
  }

  async #sinkSays(text) {
    // A table is missing until the load makes it, and a server may be down while a fault is inflicted.
    const isAbsent = ({ code = "" }) => code === UNDEFINED_TABLE || /^(57|E|$)/.test(code);
    const [answer] = await this.sink.rows(text).catch((error) => (isAbsent(error) ? [] : Promise.reject(error)));
    return answer;
  }

  #start(args) {
    const command = { ...this.sink.start(args), args, after: this.struck.length, printed: "" };
    this.#note(`started \`${args}\``);
    command.child.stderr.on("data", (text) => (command.printed = (command.printed + text).slice(-3000)));
    void command.finished.then((result) => (command.result = result));
    return command;
  }

  async #ended(command) {
    const timer = setTimeout(() => {
      command.hasHung = true;
      command.child.kill("SIGKILL");
    }, PATIENCE_MS);
    const result = await command.finished.finally(() => clearTimeout(timer));
    if (command.hasHung) throw this.#failure(`\`${command.args}\` did not end:\n${result.output}`);
    return result;
  }

  /** Starts again what has ended for a good reason, and throws if anything has ended for another. */
  #tend() {
    const [follower, cutover] = [this.#follower, this.#cutover];
    if (follower?.result) {
      // A follower that has begun gets over any outage. Before that, a dead server is reported.
      this.#excuse(follower, follower.hasBegun ? [] : [UNREACHABLE], cutover !== undefined);
      if (cutover) this.#follower = undefined;
      else this.follow(follower.hasBegun ? "follow" : follower.args);
    }
    if (cutover?.result && cutover.result.exit !== 0) {
      this.#excuse(cutover, [UNREACHABLE]);
      this.beginCutover();
    }
  }

  /** `outageExits` are those that a fault other than a signal may cause. */
  #excuse({ args, child, after, result: { exit, signal, output } }, outageExits, maySucceed = false) {
    this.#note(`\`${args}\` ended with ${exit ?? signal}`);
    const isSignalled = child.killed && (signal !== null || exit === INTERRUPTED);
    const isOutage = outageExits.includes(exit) && this.struck.length > after;
    if (!isSignalled && !isOutage && !(maySucceed && exit === 0))
      throw this.#failure(`\`${args}\` ended with ${exit ?? signal}:\n${output.slice(-4000)}`);
  }

  #failure(message) {
    const running = [this.#follower, this.#cutover].filter((command) => command && !command.result);
    const printed = running.map(({ args, printed }) => `\n\`${args}\` has printed:\n${printed}`).join("");
    return new Error(`${message}${printed}\nafter:\n${this.describe()}`);
  }
}
