import type { HelperName } from "#generated/expression-helpers.js";
import type { Step } from "../../../runtime/plan/index.js";
import {
  helpersIn,
  printCode,
  type Sql,
  SqlFile,
  type Statement,
  statementCode,
  type StepText,
} from "../../sql/index.js";
import type { Flow } from "../ir/index.js";

const PURPOSES = {
  create: "Runs once, before the load. What exists already is left as it is.",
  extract: "Runs on the source, with a partition's range appended.",
  stage: "Runs once for each partition.",
  load: "The mapping. It runs for every chunk of records, with check.sql's steps between its own, in plan.json's order.",
  check: "Rejects records that load.sql cannot map. A problem is a column, a reason and a value; the first one counts.",
  conditional: "Runs with load.sql, where existing tables, an append or the source's keys call for it.",
  count: "Counts what load.sql writes, for the report and the run's checks.",
  finalize: "Runs once, after the load.",
  verify: "The run's checks. They change nothing.",
  follow: "Takes back what changed records made. They are then read again, and go through load.sql.",
  cutover: "Runs in the transaction that hands the targets over, or at the end of a one-time run.",
  copies: "The same steps for the temporary copies of tables in other schemas, on which verifying and rehearsing work.",
};

type FileName = keyof typeof PURPOSES;

/** A step before it is printed. */
export interface FlowStep extends Omit<StepText, "statements"> {
  readonly file: FileName;
  readonly numbers?: Step["numbers"];
  readonly statements: readonly Statement[];
}

/** The files of `flows/<name>/`. Each has its steps in the order in which they were added. */
export class FlowFiles {
  /** The `pg_temp` functions that the steps so far call. */
  readonly helpers = new Set<HelperName>();
  readonly #files = new Map<FileName, SqlFile>();

  readonly #printed: (readonly Sql[])[] = [];

  /** `onCopies` has been given all of the same steps already, as they are for temporary copies. */
  constructor(
    private readonly flow: Flow,
    private readonly onCopies?: FlowFiles,
  ) {}

  add({ file, name, note, when, unlessClean, target, numbers, statements }: FlowStep): Step {
    const codes = statements.map(statementCode);
    for (const code of codes) for (const helper of helpersIn(code)) this.helpers.add(helper);
    const [printed, twin] = [codes.map(printCode), this.onCopies && this.onCopies.#printed[this.#printed.length]];
    this.#printed.push(printed);
    const step = { ...this.#file(file).add({ name, note, when, unlessClean, target, statements: printed }), numbers };
    if (!twin || twin.join() === printed.join()) return step;
    const copy = this.#file("copies").add({ name, statements: twin });
    return { ...step, onCopies: { file: copy.file, name: copy.name } };
  }

  /** Adds those that have a statement. */
  addAll(steps: readonly FlowStep[]): readonly Step[] {
    return steps.filter(({ statements }) => statements.length > 0).map((step) => this.add(step));
  }

  all(): readonly SqlFile[] {
    return [...this.#files.values()];
  }

  pathOf(name: FileName): string {
    return `flows/${this.flow.config.name}/${name}.sql`;
  }

  #file(name: FileName): SqlFile {
    const { config } = this.flow;
    const file = this.#files.get(name) ?? new SqlFile(this.pathOf(name), config.path, PURPOSES[name]);
    this.#files.set(name, file);
    return file;
  }
}
