import { templates } from "#generated/templates-flows.js";
import type { Condition, Step } from "../../runtime/plan/index.js";
import { namer } from "./generated-name.js";
import { comment, join, render, type Sql } from "./sql.js";

export interface StepText {
  readonly name: string;
  /** What it is for, or the field path that it comes from. A list has a line for each entry. */
  readonly note?: string | readonly string[];
  readonly when?: readonly Condition[];
  /** The target whose rows it works on. */
  readonly target?: string;
  readonly statements: readonly Sql[];
}

const CONDITIONS: Readonly<Record<Condition, string>> = {
  appending: "the target may already hold rows",
  keys_may_repeat: "the source does not enforce its key",
  limited_text: "an existing column limits the length of text",
  strict_lookup: "an existing lookup table has triggers, indexes or other rules of its own",
};

export function describeConditions(conditions: readonly Condition[]): string {
  return conditions.map((condition) => CONDITIONS[condition]).join(", or ");
}

/** A compiled file, which gains steps in the order in which they run. */
export class SqlFile {
  readonly #steps: { name: Sql; notes: readonly Sql[]; body: Sql }[] = [];
  readonly #name = namer();

  constructor(
    readonly path: string,
    private readonly origin: string,
    private readonly purpose: string,
    private readonly edit: string = "the flow",
  ) {}

  add({ name: wanted, note, when, target, statements }: StepText): Step {
    const name = comment(this.#name(comment(wanted), `${wanted} ${String(note)} ${statements.join()}`));
    const notes = typeof note === "string" ? [note] : [...(note ?? [])];
    if (when) notes.push(`Only if ${describeConditions(when)}.`);
    this.#steps.push({ name, notes: notes.map(comment), body: join(statements, "\n") });
    return { file: this.path, name, when, target };
  }

  /** Undefined if it has no step. */
  text(): string | undefined {
    if (this.#steps.length === 0) return undefined;
    return `${render(templates.file, { origin: comment(this.origin), purpose: comment(this.purpose), edit: comment(this.edit), steps: this.#steps })}\n`;
  }
}
