import type { ProposedConversion } from "../../plan/index.js";
import { FORMATS, PLACEHOLDER, type ValueFormat } from "./csv-formats.js";

/** A format is given up once it has missed so many more values than it has fitted. */
const PATIENCE = 20;

/** A spreadsheet's count of days, from 2009 to 2036. */
const RECENT_DAY_NUMBER = /^4\d{4}([.,]\d+)?$/;

interface Candidate {
  readonly format: ValueFormat;
  hits: number;
  misses: number;
  hasWhatItNeeds: boolean;
  firstMiss?: { readonly line: number; readonly text: string };
}

/** How `init` reads a column, and whether that is something for the user to look at. */
export interface Verdict {
  readonly conversion: Omit<ProposedConversion, "column">;
  /** For the lock. */
  readonly format?: string;
  readonly isOpen: boolean;
}

/** Sees every value of a column, in constant memory, and says which format they share. */
export class ColumnFormats {
  #candidates: Candidate[] = FORMATS.map((format) => ({ format, hits: 0, misses: 0, hasWhatItNeeds: !format.needs }));
  #hasSpaces = false;
  #hasEmptyText = false;
  /** A value such as `1.234`, which a plain conversion would read as a fraction whatever the others show. */
  #hasPointOrGroup = false;
  /** The first null that a database wrote out. */
  #firstNull: Candidate["firstMiss"];

  #values = 0;
  #areRecentDays = true;

  /** It tries the formats on only the first `mostValues`. */
  constructor(private readonly mostValues: number) {}

  /** Whether no format is left that its values could have. */
  get isText(): boolean {
    return this.#candidates.length === 0;
  }

  get sharesFormat(): boolean {
    return this.#candidates.some(({ hits, misses }) => hits > 0 && misses === 0);
  }

  /** Whether any of its values is a number or the like. */
  get hasValues(): boolean {
    return this.#candidates.some(({ hits }) => hits > 0);
  }

  /** Whether it has several values, and each could be a spreadsheet's number for a recent day. */
  get mayCountDays(): boolean {
    return this.#areRecentDays && this.#values > 2;
  }

  add(written: string, line: number): void {
    if (written === "\\N" || written === "NULL") this.#firstNull ??= { line, text: written };
    if (this.#candidates.length === 0) return;
    const text = written.startsWith(" ") || written.endsWith(" ") ? written.replace(/^ +|(?<! ) +$/g, "") : written;
    this.#hasSpaces ||= text !== written;
    this.#hasEmptyText ||= text === "";
    if (text === "") return;
    if (!PLACEHOLDER.test(text)) this.#values += 1;
    if (this.#values > this.mostValues) return;
    this.#hasPointOrGroup ||= text[text.length - 4] === "." && /^-?[1-9]\d{0,2}\.\d{3}$/.test(text);
    this.#areRecentDays &&= RECENT_DAY_NUMBER.test(text);
    let isAnyHopeless = false;
    for (const candidate of this.#candidates) {
      if (text.length < 200 && candidate.format.fits(text)) {
        candidate.hits += 1;
        candidate.hasWhatItNeeds ||= candidate.format.needs!.test(text);
      } else {
        candidate.misses += 1;
        candidate.firstMiss ??= { line, text };
        isAnyHopeless ||= isHopeless(candidate);
      }
    }
    if (isAnyHopeless) this.#candidates = this.#candidates.filter((candidate) => !isHopeless(candidate));
  }

  /** Nothing for a column of plain text. */
  verdict(): Verdict | undefined {
    const verdict = this.#byFormats();
    if (!verdict?.isOpen || !this.#hasPointOrGroup) return verdict;
    return { ...verdict, conversion: { ...verdict.conversion, isAmbiguous: true } };
  }

  #byFormats(): Verdict | undefined {
    const seen = this.#candidates.filter(({ hits, hasWhatItNeeds }) => hits > 0 && hasWhatItNeeds);
    const [first, ...others] = seen.filter(({ misses }) => misses === 0).map(({ format }) => format);
    if (first?.read) {
      const rival = first.sense && others.find(({ read, sense }) => read && sense !== first.sense);
      if (rival) {
        const [one, other] = [first, rival].map((format) => `${format.is} (\`${this.#whole(format, "…")}\`)`);
        const { conversion } = staysText(`each value could be ${one} or ${other}`);
        return { conversion: { ...conversion, isAmbiguous: true }, isOpen: true };
      }
      const expr = (column: string): string => this.#read(first, column);
      const { gives, exact } = first.read;
      return {
        conversion: { expr, gives, exact, isLocked: true, note: `Every value is ${first.is}.` },
        format: first.format,
        isOpen: false,
      };
    }
    if (first) return staysText(`every value is ${first.is}`);
    const [nearest] = seen.filter(({ hits, misses }) => hits >= misses).sort((a, b) => b.hits - a.hits);
    if (!nearest?.firstMiss) {
      const { line, text } = this.#firstNull ?? {};
      return text === undefined
        ? undefined
        : staysText(`line ${line} has \`${text}\`. If that means null: \`nullif(…, '${text}')\``);
    }
    const { format, hits, misses, firstMiss } = nearest;
    const most = `${hits} of its ${hits + misses} values are each ${format.read ? format.is : "like a number or a day"}`;
    // Any other value may be private, and this goes into a file that is committed.
    if (!PLACEHOLDER.test(firstMiss.text)) return staysText(`${most}, but not that at line ${firstMiss.line}`);
    const instead = format.read
      ? `. If that means null: \`${this.#whole(format, `nullif(…, '${firstMiss.text}')`)}\``
      : "";
    return staysText(`${most}, but line ${firstMiss.line} has \`${firstMiss.text}\`${instead}`);
  }

  /** An expression that needs no `type:` beside it. */
  #whole(format: ValueFormat, column: string): string {
    return format.read?.exact ? `int(${this.#read(format, column)})` : this.#read(format, column);
  }

  #read({ read }: ValueFormat, column: string): string {
    const trimmed = this.#hasSpaces ? `trim(${column})` : column;
    return read!.expr(this.#hasEmptyText ? `nullif(${trimmed}, '')` : trimmed);
  }
}

function isHopeless({ hits, misses }: Candidate): boolean {
  return misses > hits + PATIENCE;
}

function staysText(why: string): Verdict {
  return { conversion: { gives: { kind: "utf8" }, note: `It stays text: ${why}.` }, isOpen: true };
}
