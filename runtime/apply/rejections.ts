import { holdsSecrets, MASK } from "../common/index.js";
import { handlesSecrets, listsSecret, secretColumns } from "../letters/index.js";
import { KEY_IS_TAKEN, type PlanFlow } from "../plan/index.js";
import type { RejectionGroup } from "../results/index.js";

const LONGEST_VALUE = 300;
const MOST_GROUPS = 20;
const MOST_EXAMPLES = 3;
const OTHER_REASONS = "other reasons";

export interface Rejection {
  /** Its position in its chunk. */
  readonly position: number;
  readonly target: string | null;
  /** What it has in common with others of its kind: `error` without the place and the value. */
  readonly reason: string;
  readonly error: string;
  /** `reason` and `error`, with nothing in them that the record holds. */
  readonly withoutValues: Pick<Rejection, "reason" | "error">;
  /** The source paths that the values in `error` may come from. Absent if they may come from any. */
  readonly reads?: readonly string[];
  /** Its key is another record's, or a table refused it. So it may load later though it has not changed itself. */
  readonly isClash: boolean;
  /** It is a clash because its key is another record's. */
  readonly isKeyTaken: boolean;
}

/** A row of the step that gives `rejected`. */
export interface RejectedRow {
  readonly _record: number;
  readonly target: string | null;
  readonly column?: string | null;
  readonly place?: string | null;
  readonly reason: string;
  readonly value?: string | null;
  /** Present if Postgres raised an error, whose message is the `reason` and may quote the record. */
  readonly refusal?: { readonly code?: string; readonly constraint?: string };
}

/** Puts a rejection in words: `lines.qty = int(qty), at items[1].qty: not an integer: "two"`. */
export function rejectionOf(flow: PlanFlow, rejected: RejectedRow): Rejection {
  const row = withoutSecrets(flow, rejected);
  const columns = flow.targets.find(({ table }) => table === row.target)?.columns;
  const { expression, reads } = columns?.find(({ name }) => name === row.column) ?? {};
  const name = [row.target, row.column].filter(Boolean).join(".");
  const subject = expression === undefined ? name : `${name} = ${shorten(expression)}`;
  const located = [subject, row.place && `at ${row.place}${fieldRead(row.place, reads ?? [])}`]
    .filter(Boolean)
    .join(", ");
  // A check says which part of an expression failed, which may be the whole of it.
  const said = `${expression}: `;
  const reason = shorten(row.reason.startsWith(said) ? row.reason.slice(said.length) : row.reason);
  const value = typeof row.value === "string" && (shorten(row.value) || '""');
  const worded = (why: string, shown?: string | false): Pick<Rejection, "reason" | "error"> => ({
    reason: [subject, why].filter(Boolean).join(": "),
    error: [located, why, shown].filter(Boolean).join(": "),
  });
  return {
    position: row._record,
    target: row.target,
    ...worded(reason, value),
    withoutValues: worded(row.refusal ? refusalInWords(row.refusal) : reason),
    reads: row.refusal ? undefined : reads,
    isClash: row.refusal !== undefined || row.reason === KEY_IS_TAKEN,
    isKeyTaken: row.reason === KEY_IS_TAKEN,
  };
}

/** Masks what may be the value of a field that is named like a secret. */
function withoutSecrets(flow: PlanFlow, row: RejectedRow): RejectedRow {
  const { column, reason, value, refusal } = row;
  const masked = { ...row, value: value && MASK };
  const keysOfJson = [...shorten(value ?? "").matchAll(/"([^"]*)"\s*:/g)].map(([, key = ""]) => key);
  const shown = holdsSecrets(keysOfJson) ? masked : row;
  if (!handlesSecrets(flow)) return shown;
  if (!refusal) return !column || secretColumns(flow).includes(column) ? masked : shown;
  // A broken constraint is told in names alone, and its detail quotes the key or the whole row.
  if (refusal.code?.startsWith("23")) return value?.startsWith("Key (") && !listsSecret(flow, value) ? shown : masked;
  // Postgres quotes a value that it cannot read, and does not say which column it was for.
  const isUnreadable = refusal.code?.startsWith("22");
  return { ...masked, reason: isUnreadable ? reason.replace(/["«»„].*/s, MASK) : refusalInWords(refusal) };
}

function refusalInWords({ code, constraint }: NonNullable<RejectedRow["refusal"]>): string {
  return `Postgres refused it with SQLSTATE ${code}${constraint ? `, by the constraint ${constraint}` : ""}`;
}

/** The path below the element at `place`, such as `.qty`, if that is all that a column reads. */
function fieldRead(place: string, [read = "", ...others]: readonly string[]): string {
  const element = `.${place.replace(/\[\d+\]/g, "[*]")}`;
  const at = read.indexOf(element);
  return at < 0 || others.length > 0 ? "" : read.slice(at + element.length);
}

/** The whole value is in the dead letter's record. */
export function shorten(text: string): string {
  const short = text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE).replace(/[\ud800-\udbff]$/, "")}…` : text;
  return short.replaceAll("\0", "\\u0000");
}

export function groupOf(
  letter: Pick<Rejection, "target" | "reason" | "error"> & { readonly sourceId: string | null },
): RejectionGroup {
  const example = { sourceId: letter.sourceId && shorten(letter.sourceId), error: letter.error };
  return { target: letter.target, reason: letter.reason, count: 1, examples: [example] };
}

/** Adds up groups of one reason. The rarest reasons become one group, so that the size is bounded and the sum exact. */
export function mergeGroups(groups: readonly RejectionGroup[]): RejectionGroup[] {
  const merged = new Map<string, RejectionGroup>();
  for (const group of groups) {
    const earlier = merged.get(group.reason);
    merged.set(group.reason, earlier ? combine(earlier, group) : group);
  }
  const named = [...merged.values()].filter(({ reason }) => reason !== OTHER_REASONS).sort((a, b) => b.count - a.count);
  const none: RejectionGroup = { target: null, reason: OTHER_REASONS, count: 0, examples: [] };
  const others = named.slice(MOST_GROUPS).reduce(combine, merged.get(OTHER_REASONS) ?? none);
  return [...named.slice(0, MOST_GROUPS), ...(others.count > 0 ? [others] : [])];
}

function combine(a: RejectionGroup, b: RejectionGroup): RejectionGroup {
  return { ...a, count: a.count + b.count, examples: [...a.examples, ...b.examples].slice(0, MOST_EXAMPLES) };
}
