import { type Rejection, shorten, shownRejection } from "../../apply/index.js";
import { shownKey } from "../../letters/index.js";
import type { Plan, PlanFlow } from "../../plan/index.js";
import type { Chunk } from "../../records/index.js";
import type { LetterMatcher } from "../../store/index.js";
import type { Unaccounted } from "./flow-verification.js";

/** Collects the records that a second reading rejects, and that have no dead letter. */
export class UnaccountedRecords {
  readonly #examples: Unaccounted["examples"][number][] = [];
  #count = 0;

  constructor(
    private readonly plan: Plan,
    private readonly flow: PlanFlow,
    private readonly limit: number,
  ) {}

  get found(): Unaccounted {
    return { count: this.#count, examples: this.#examples };
  }

  async add(matcher: LetterMatcher, chunk: Chunk, rejections: readonly Rejection[]): Promise<void> {
    const positions = rejections.map(({ position }) => position);
    const lettered = await matcher.match(chunk, positions, "key");
    const others = rejections.filter(({ position }) => !lettered.has(position));
    this.#count += others.length;
    const listed = others.slice(0, this.limit - this.#examples.length);
    const ids = listed.length > 0 ? await chunk.sourceIds() : [];
    for (const rejection of listed) {
      const id = shownKey(this.flow, ids[rejection.position] ?? null);
      this.#examples.push({
        sourceId: id && shorten(id),
        error: shownRejection(this.plan, this.flow, rejection).error,
      });
    }
  }
}
