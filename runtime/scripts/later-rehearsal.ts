import type { Client } from "pg";
import { type PlanFlow, type Script, splitStatements } from "../plan/index.js";
import { classifyError, errorMessage, sqlState, transaction } from "../postgres/index.js";
import { flowsOn, runSettings, type Sink } from "../sink/index.js";
import { blocksWriters, type Existing, holdExisting } from "./existing-objects.js";
import { createAsLoaded, dropAsFresh, finishAsChecked } from "./future-tables.js";
import { eachStatement } from "./run-script.js";
import { ScriptError } from "./script-error.js";
import { mayChangeSchema, mayRunCode, onlyChangesData } from "./statement-kinds.js";

const LIMITS = { statement_timeout: "1500ms", lock_timeout: "1200ms" };
const SET_LIMITS = Object.entries(LIMITS)
  .map(([name, value]) => `SET LOCAL ${name} = '${value}'`)
  .join("; ");
const LONGEST_BLOCKING_MS = 3000;
const BETWEEN_LOOKS_MS = 200;
/** Each makes its script start again. */
const MOST_PASSED_OVER = 20;
/** Each has held its locks for as long as it ran. */
const MOST_TIMED_OUT = 1;

const SYNTAX_ERROR = "42601";
const TIMED_OUT = "57014";
/** An enum label that the transaction has added, and a table that it has changed the rows of. */
const OF_THE_REHEARSAL = ["55P04", "55006"];
/** A deadlock, a lock that was not granted, and too many locks. */
const CANNOT_GO_ON = ["40P01", "55P03", "53200"];

/** Ends a rehearsal early, with the reason. */
class Stop extends Error {}

/**
 * Tries `loaded/` and `after/` scripts in a session that will be rolled back. The tables do not hold the rows that the
 * scripts will meet, and may be large and in use. So a statement that fails on the rows, or takes long, is passed over,
 * and the rehearsal ends rather than block others for long.
 */
export class LaterRehearsal {
  /** Something that was passed over may be the cause of any later error. */
  #hasGaps = false;
  #passedOver = 0;
  #timedOut = 0;
  #nextLook = performance.now() + LONGEST_BLOCKING_MS;

  constructor(
    private readonly client: Client,
    private readonly sink: Sink,
    private readonly existing: Existing,
  ) {}

  /** Throws a `ScriptError` for a mistake. Gives what the user should know. */
  async run(scripts: readonly Script[], fresh: readonly PlanFlow[]): Promise<string[]> {
    const { client, sink } = this;
    const flows = flowsOn(sink);
    const firstAfter = scripts.find(({ stage }) => stage === "after");
    let [current] = scripts;
    try {
      for (const flow of fresh) await this.#briefly(() => dropAsFresh(client, sink, flow));
      for (const flow of flows)
        if (!(await this.#briefly(() => createAsLoaded(client, sink, flow)))) this.#hasGaps = true;
      for (current of scripts) {
        for (const flow of current === firstAfter ? flows : [])
          await this.#briefly(() => finishAsChecked(client, sink, flow));
        await this.#rehearse(current);
      }
    } catch (error) {
      const reason = reasonToStop(error);
      if (reason === undefined) throw error;
      return [`the rehearsal of the scripts stopped at ${current?.path}, since ${reason}`];
    }
    return this.#hasGaps ? [`the scripts of \`${sink.database.name}\` could be rehearsed only in part`] : [];
  }

  async #rehearse(script: Script): Promise<void> {
    const code = splitStatements(script.text).statements.filter((each) => mayRunCode(each) && !onlyChangesData(each));
    // By their offsets.
    const passedOver = new Set(this.existing.hasOthersSequences ? code.map(({ start }) => start) : []);
    for (;;) {
      try {
        return await this.#briefly(async () => {
          if (code.some(({ start }) => !passedOver.has(start))) await holdExisting(this.client, this.existing);
          await this.#runWithout(script, passedOver);
        });
      } catch (error) {
        if (!(error instanceof ScriptError) || !this.#provesNothing(error)) throw error;
        this.#passedOver += 1;
        if (error.state === TIMED_OUT) this.#timedOut += 1;
        if (this.#timedOut > MOST_TIMED_OUT) throw new Stop("its statements take long on the tables as they are");
        if (this.#passedOver > MOST_PASSED_OVER || passedOver.has(error.statement.start))
          throw new Stop("its statements depend on the rows");
        passedOver.add(error.statement.start);
      }
    }
  }

  #runWithout(script: Script, passedOver: ReadonlySet<number>): Promise<void> {
    return eachStatement(this.client, this.sink, script, async (statement, send) => {
      if (passedOver.has(statement.start)) {
        this.#hasGaps ||= mayChangeSchema(statement);
        return;
      }
      await send(statement, onlyChangesData(statement) ? "EXPLAIN " : "");
      // A dump turns the limits off.
      if (/_timeout|^reset/i.test(statement.sql)) await this.client.query(SET_LIMITS);
      await this.#stopIfBlocking();
    });
  }

  #provesNothing({ state, cause }: ScriptError): boolean {
    if (state === SYNTAX_ERROR || CANNOT_GO_ON.includes(state)) return false;
    // An error with a position is about a literal of the statement.
    const isOfRows = classifyError(cause) === "data" && cause.position === undefined;
    return this.#hasGaps || isOfRows || state === TIMED_OUT || OF_THE_REHEARSAL.includes(state);
  }

  async #stopIfBlocking(): Promise<void> {
    if (performance.now() < this.#nextLook) return;
    if (await blocksWriters(this.client, this.existing)) throw new Stop("it would keep tables that hold rows locked");
    this.#nextLook = performance.now() + BETWEEN_LOOKS_MS;
  }

  #briefly<T>(work: () => Promise<T>): Promise<T> {
    const settings = { ...LIMITS, ...runSettings(this.sink) };
    const watched = async (): Promise<T> => {
      const result = await work();
      await this.#stopIfBlocking();
      return result;
    };
    return transaction(this.client, this.sink.database.schema, watched, { settings });
  }
}

/** Absent for a script's mistake, and for a fault such as a lost connection. */
function reasonToStop(error: unknown): string | undefined {
  if (error instanceof Stop) return error.message;
  const cause = error instanceof ScriptError ? error.cause : error;
  const state = sqlState(cause);
  if (state === undefined) return undefined;
  const isOfTables = !(error instanceof ScriptError) && classifyError(cause) !== "transient";
  return isOfTables || CANNOT_GO_ON.includes(state) ? `Postgres said: ${errorMessage(cause)}` : undefined;
}
