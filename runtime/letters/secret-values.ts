// Errors and reports reach logs that more people see than see the data. So they show no value of a field or a column
// that is named like a secret.
import { holdsSecrets, MASK } from "../common/index.js";
import type { PlanColumn, PlanFlow } from "../plan/index.js";
import { dottedPath } from "./kept-fields.js";

/** Whether the column, or a field that it reads, is named like a secret. The names of connections and entities do not count. */
export function isSecretColumn({ driver, joins }: PlanFlow, { name, reads }: PlanColumn): boolean {
  const entities = [driver, ...joins.map(({ input }) => input)].map(({ connection, entity }) =>
    dottedPath(`${connection}.${entity}.`),
  );
  const names = reads.map(dottedPath).flatMap((read) => {
    const entity = entities.find((each) => `${read}.`.startsWith(each)) ?? "";
    return read.slice(entity.length).split(".");
  });
  return holdsSecrets([name, ...names]);
}

const SECRET_COLUMNS = new WeakMap<PlanFlow, readonly string[]>();

/** The names of those columns, in all of a flow's targets. */
export function secretColumns(flow: PlanFlow): readonly string[] {
  const names =
    SECRET_COLUMNS.get(flow) ??
    flow.targets.flatMap(({ columns }) => columns.filter((each) => isSecretColumn(flow, each)).map(({ name }) => name));
  SECRET_COLUMNS.set(flow, names);
  return names;
}

const HANDLES_SECRETS = new WeakMap<PlanFlow, boolean>();

/** Whether a value that comes from no one column, such as a whole row, may show a secret. */
export function handlesSecrets(flow: PlanFlow): boolean {
  const handles =
    HANDLES_SECRETS.get(flow) ?? (secretColumns(flow).length > 0 || flow.driverFields.read.some(holdsSecrets));
  HANDLES_SECRETS.set(flow, handles);
  return handles;
}

/** Whether the text lists a secret column in parentheses, as `Key (team, token)=(…)` does. */
export function listsSecret(flow: PlanFlow | undefined, text: string): boolean {
  const lists = [...text.matchAll(/ \((.*?)\)(?==| →|$)/g)].map(([, list = ""]) => list);
  const names = lists.flatMap((list) => list.replaceAll('"', "").split(/, |[()]/));
  return holdsSecrets(names) || (flow !== undefined && names.some((name) => secretColumns(flow).includes(name)));
}

/** Whether a secret column is in the key of this target. */
export function hasSecretKey(flow: PlanFlow, table: string): boolean {
  const key = flow.targets.find((target) => target.table === table)?.key ?? [];
  return key.some((name) => secretColumns(flow).includes(name));
}

/** A record's key as a message may show it. */
export function shownKey({ driver }: PlanFlow, sourceId: string | null): string | null {
  return sourceId !== null && holdsSecrets(driver.key) ? MASK : sourceId;
}
