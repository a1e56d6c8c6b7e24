import { duration, grouped } from "../../runtime/common/index.js";
import type { FlowTally } from "../../runtime/results/index.js";

/** The rate is that of the last so many seconds, so that it follows a change of speed. */
const WINDOW_SECONDS = 15;
const BAR_CELLS = 20;

interface Sample {
  readonly seconds: number;
  readonly read: number;
  readonly share: number;
}

/** How far a flow has come and how fast it goes, from its progress so far. */
export class FlowPace {
  #progress: FlowTally = { read: 0, rejected: 0, partitions: 0, partitionsDone: 0 };
  #samples: Sample[] = [];

  record(progress: FlowTally, seconds: number): void {
    this.#progress = progress;
    // One sample from before the window stays, or a flow of slow chunks would have none to compare with.
    while ((this.#samples[1]?.seconds ?? seconds) < seconds - WINDOW_SECONDS) this.#samples.shift();
    this.#samples.push({ seconds, read: progress.read, share: this.share });
  }

  /** From 0 to just under 1: an estimate of the records may be too low, and only the flow's end says that it is done. */
  get share(): number {
    const { read, estimatedRecords, partitions, partitionsDone } = this.#progress;
    const byPartitions = partitions > 0 ? partitionsDone / partitions : 0;
    const byRecords = estimatedRecords && read <= estimatedRecords ? read / estimatedRecords : 0;
    return Math.min(0.99, Math.max(byPartitions, byRecords));
  }

  /** `12,000 read`, `3 rejected`. */
  totals(): string[] {
    const { read, rejected } = this.#progress;
    return [`${grouped(read)} read`, ...(rejected > 0 ? [`${grouped(rejected)} rejected`] : [])];
  }

  /** `4,000/s`, `12s left`: whichever can be told yet. */
  outlook(seconds: number): string[] {
    const [first] = this.#samples;
    if (first === undefined || this.#progress.read <= first.read || seconds <= first.seconds) return [];
    const elapsed = seconds - first.seconds;
    const gained = this.share - first.share;
    const rate = `${grouped((this.#progress.read - first.read) / elapsed)}/s`;
    return gained > 0 ? [rate, `${duration(((1 - this.share) * elapsed) / gained)} left`] : [rate];
  }

  /** For a log: `40%, 12,000 read, 4,000/s, 12s left`. */
  inWords(seconds: number): string {
    const percent = this.share > 0 ? [`${Math.floor(this.share * 100)}%`] : [];
    return [...percent, ...this.totals(), ...this.outlook(seconds)].join(", ");
  }

  /** For a terminal: the same, after a bar. */
  asBar(seconds: number): string {
    const filled = Math.round(this.share * BAR_CELLS);
    const percent = `${Math.floor(this.share * 100)}%`.padStart(3);
    const bar = this.share > 0 ? [`${"█".repeat(filled).padEnd(BAR_CELLS, "░")} ${percent}`] : [];
    const [read = "", ...rejected] = this.totals();
    return [...bar, read, ...this.outlook(seconds), ...rejected].join("  ");
  }
}
