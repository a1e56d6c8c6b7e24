import {
  afterBeginning,
  afterEnding,
  nextWork,
  type Progress,
  type Work,
  type WorkEnd,
} from "../run/phases/progress.js";

/** Whoever has a run's works performed: this machine, or Temporal's workers. */
export interface Performer {
  /** The most works at once. */
  readonly lanes: number;
  /** Works that do little but wait for answers may begin while fewer than these `lanes` are in hand, and take none of the others. */
  readonly light?: { readonly lanes: number; includes(work: Work): boolean };
  /** It gives a failure as a `WorkEnd`, and never throws. */
  perform(work: Work): Promise<WorkEnd>;
  /** Once this is true, nothing more begins. */
  isPausing(): boolean;
  /** For a work that waits for something besides other works. `whenChanged` resolves when it is worth asking again. */
  readonly gate?: { isOpen(work: Work): boolean; whenChanged(): Promise<void> };
  /** Called after each work has ended. */
  onProgress?(progress: Progress): void;
}

/** Performs a run's works until none is left, none can begin, or the performer pauses. Gives what is left then. */
export async function performAll(initial: Progress, performer: Performer): Promise<Progress> {
  const { gate } = performer;
  let progress = initial;
  let inHand = 0;
  let heavyInHand = 0;
  const weightOf = (work: Work): number => (performer.light?.includes(work) ? 0 : 1);
  let wake = (): void => {};
  for (;;) {
    const mostInHand = Math.max(performer.lanes, performer.light?.lanes ?? 0);
    const next =
      performer.isPausing() || inHand >= mostInHand
        ? []
        : nextWork(progress).filter((each) => heavyInHand + weightOf(each) <= performer.lanes);
    const open = (each: Work): boolean => gate?.isOpen(each) ?? true;
    // A source cuts all the flows that ask at once in the round trips of one, so those begin together.
    const work = next.find((each) => each.kind === "start" && weightOf(each) === 0 && open(each)) ?? next.find(open);
    if (work) {
      progress = afterBeginning(progress, work);
      const weight = weightOf(work);
      inHand += 1;
      heavyInHand += weight;
      void performer.perform(work).then((end) => {
        progress = afterEnding(progress, work, end);
        inHand -= 1;
        heavyInHand -= weight;
        performer.onProgress?.(progress);
        wake();
      });
    } else if (inHand > 0 || next.length > 0) {
      const ended = new Promise<void>((resolve) => (wake = resolve));
      await (gate && next.length > 0 ? Promise.race([ended, gate.whenChanged()]) : ended);
    } else {
      return progress;
    }
  }
}
