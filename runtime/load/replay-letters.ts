import { type NewLetter, shorten } from "../apply/index.js";
import { EXIT, FerryError } from "../common/index.js";
import { keyOfLetter, missingFromCopy, pathsRead, shownKey } from "../letters/index.js";
import type { PlanFlow } from "../plan/index.js";
import { transaction, withClient } from "../postgres/index.js";
import { type Batch, type PickedRecord, pickRecords, type ReadOptions, type Source } from "../records/index.js";
import { type DeadLetter, DeadLetters } from "../store/index.js";
import { askSource, capacityOf, databaseOf, readOptions, type RunContext } from "../work/index.js";

/** What a replay does with a dead letter. */
type Fate = { readonly letter: DeadLetter } & (
  | /** The source has one record with its key, which is loaded as it is now. */
  ({ readonly kind: "read again" } & PickedRecord)
  | { readonly kind: "load its copy" }
  /** The source no longer has its key, so the letter is closed. */
  | { readonly kind: "gone" }
  /** The letter stays: its copy does not hold all that the flow reads, or an unreadable record may be its own. */
  | { readonly kind: "stays"; readonly reason: string }
);

/** What becomes of a letter whose key the source lacks. It is kept where this may not be the source that it came from. */
type IfAbsent = "load" | "keep" | "close";

const MAY_BE_ELSEWHERE =
  "no record has its key, but nothing shows that this is the source that it came from; `--stored` loads its copy";

/** The replay of some dead letters. */
export class LetterReplay {
  /** For each record that `read` has given, the letter whose copy it was made from, if it was. */
  readonly copies: (DeadLetter | undefined)[] = [];
  /** The other letters, once `read` has ended. */
  readonly staying: NewLetter[] = [];
  gone = 0;

  constructor(
    private readonly flow: PlanFlow,
    private readonly letters: readonly DeadLetter[],
    private readonly ifAbsent: IfAbsent,
  ) {}

  /** The records to load, in the order of their letters. */
  async *read(source: Source, options: ReadOptions): AsyncGenerator<Batch> {
    for await (const fates of fatesOf(source, this.flow, this.letters, this.ifAbsent, options)) {
      const copies = fates.filter(({ kind }) => kind === "load its copy").map(({ letter }) => letter);
      const restored = copies.length > 0 ? await source.format.restore(this.flow.driver, copies, options) : undefined;
      const picks: PickedRecord[] = [];
      let copiesPicked = 0;
      for (const fate of fates) {
        if (fate.kind === "gone") this.gone += 1;
        else if (fate.kind === "stays") this.staying.push({ ...fate.letter, reason: fate.reason });
        else {
          picks.push(fate.kind === "read again" ? fate : { batch: restored!, record: copiesPicked++ });
          this.copies.push(fate.kind === "read again" ? undefined : fate.letter);
        }
      }
      if (picks.length > 0) yield pickRecords(picks);
    }
  }
}

/** The fate of each letter, in order: a group for each batch that the source finds, and then the rest. */
async function* fatesOf(
  source: Source,
  flow: PlanFlow,
  letters: readonly DeadLetter[],
  ifAbsent: IfAbsent,
  options: ReadOptions,
): AsyncGenerator<Fate[]> {
  const { driver } = flow;
  const read = pathsRead(flow);
  const keys = letters.map((letter) => keyOfLetter(driver, letter));
  const asked = keys.flatMap((key, at) => (key === undefined ? [] : { key, at }));
  let unreadable: string | undefined;
  let decided = 0;

  const byCopy = (letter: DeadLetter): Fate => {
    const [path] = missingFromCopy(driver, letter, read);
    if (path === undefined) return { kind: "load its copy", letter };
    const field = path.length > 0 ? `\`${path.join(".")}\`, which the flow reads` : "fields that the flow reads";
    return { kind: "stays", letter, reason: `it cannot be read again by its key, and its stored copy lacks ${field}` };
  };
  /** The fates of the letters before `end` that are yet to be decided, for which no record was found. */
  function* notFound(end: number): Generator<Fate> {
    for (; decided < end; decided += 1) {
      const letter = letters[decided]!;
      if (keys[decided] === undefined || ifAbsent === "load") yield byCopy(letter);
      else if (ifAbsent === "keep") yield { kind: "stays", letter, reason: MAY_BE_ELSEWHERE };
      else if (unreadable === undefined) yield { kind: "gone", letter };
      else
        yield {
          kind: "stays",
          letter,
          reason: `no record has its key, but one that cannot be read may: ${unreadable}`,
        };
    }
  }

  const selection = { kind: "keys", keys: asked.map(({ key }) => key) } as const;
  for await (const batch of asked.length > 0 ? source.read(driver, selection, options) : []) {
    // Without this, a source that ignored the selection would have every letter closed as gone.
    if (batch.matches?.length !== batch.size) throw new Error("it was asked for records by key, and gave no `matches`");
    const fates: Fate[] = [];
    for (const [record, match] of batch.matches.entries()) {
      if (match === null) {
        unreadable ??= batch.unreadable[0]?.reason;
        continue;
      }
      const at = asked[match.key]?.at;
      if (at === undefined || at < decided) throw new Error("it gave records in another order than that of their keys");
      for (const fate of notFound(at)) fates.push(fate);
      const letter = letters[decided++]!;
      fates.push(match.isShared ? byCopy(letter) : { kind: "read again", letter, batch, record });
    }
    yield fates;
  }
  yield [...notFound(letters.length)];
}

/** Refuses `replay --stored` if it would need a copy that does not hold all that the flow reads. It writes nothing. */
export async function checkStoredCopies(context: RunContext, flow: PlanFlow): Promise<void> {
  const { plan } = context.loaded;
  const { chunkBytes, chunkRecords } = capacityOf(plan.runtime.tuning, { embedded: true, snapshots: 0 });
  const options = readOptions(context, { flow: flow.name, chunkBytes, chunkRecords, snapshots: {} }, flow.driver);
  const firstToStay = (letters: readonly DeadLetter[]) =>
    askSource(context, flow.driver.connection, async (source) => {
      for await (const fates of fatesOf(source, flow, letters, "load", options)) {
        const staying = fates.find((fate) => fate.kind === "stays");
        if (staying) return staying;
      }
      return undefined;
    });
  const database = await databaseOf(context, flow.sink);
  await withClient(database, (client) => {
    const check = async (): Promise<void> => {
      const letters = new DeadLetters(client, { migration: plan.name, flow: flow.name, run: "" });
      for (const range of (await letters.partition(plan.runtime.tuning.partitionRows)).ranges) {
        for await (const batch of letters.read(range, { bytes: chunkBytes, records: chunkRecords, remove: false })) {
          const staying = await firstToStay(batch);
          if (staying) throw unusableCopy(flow, shownKey(flow, staying.letter.sourceId), staying.reason);
        }
      }
    };
    return transaction(client, database.schema, check, { readOnly: true });
  });
}

function unusableCopy(flow: PlanFlow, sourceId: string | null, reason: string): FerryError {
  const record = sourceId === null ? "a record without a key" : `the record ${shorten(sourceId)}`;
  return new FerryError({
    code: "F0613",
    exit: EXIT.refused,
    message: `flow \`${flow.name}\`: ${record} cannot be replayed: ${reason}`,
    help: "replay without `--stored`, or with the flow as it was; or delete that letter from _ferry_dlq",
  });
}
