import { type Field, innermost } from "../../../runtime/plan/index.js";
import { LOCK_FILE } from "../../config/index.js";
import { isNumber } from "../../core/types/index.js";
import { type Diagnostic, error } from "../../syntax/diagnostics/index.js";
import { type Flow, type Input, inputsOf, pathText } from "../ir/index.js";
import { expressionsOf } from "./expressions.js";
import { Layout, layoutOf } from "./layout.js";

type Names = readonly string[];

/**
 * Once the lock has a new field, its records are no longer rejected. So under `new_fields: reject` some flow must take
 * it, or it would be left behind with nobody having decided so.
 */
export function checkNewFields(flows: readonly Flow[]): readonly Diagnostic[] {
  const readers = flows.flatMap((flow) => inputsOf(flow).map((input) => ({ flow, input })));
  const reported = new Set<string>();
  return readers.flatMap(({ flow, input }) => {
    const entity = nameOf(input);
    const fresh = flow.config.newFields === "reject" && !reported.has(entity) ? newPaths(input.schema.fields) : [];
    if (fresh.length === 0) return [];
    reported.add(entity);
    const own = readers.filter((reader) => nameOf(reader.input) === entity);
    const named = own.flatMap((reader) => layoutOf(reader.flow).namedPaths(reader.input.staging));
    const carried = own.flatMap((reader) => carriedPaths(reader.flow, reader.input));
    const left = fresh.filter(
      (path) => !named.some((one) => startsWith(one, path)) && !carried.some((whole) => startsWith(path, whole)),
    );
    return left.map((path) =>
      error(
        "F0112",
        flow.config,
        `\`${entity}\` has gained the field \`${pathText(path)}\`, which no flow reads`,
        `give it a column; or, to leave it behind, delete \`new: true\` from its line in ${LOCK_FILE}`,
      ),
    );
  });
}

/** What is read whole. A test or a count of an object, such as `motor != null`, does not carry what is in it. */
function carriedPaths(flow: Flow, { staging }: Input): readonly Names[] {
  const values = expressionsOf(flow).map(({ value }) => value);
  const carrying = values.filter(({ type }) => type.kind !== "bool" && !isNumber(type));
  return new Layout(flow, carrying).namedPaths(staging, ["value"]);
}

function nameOf({ connection, entity }: Input): string {
  return `${connection}.${entity}`;
}

function newPaths(fields: readonly Field[]): readonly Names[] {
  return fields.flatMap(({ name, type, isNew }) => {
    if (isNew) return [[name]];
    const element = innermost(type);
    return element.kind === "struct" ? newPaths(element.fields).map((rest) => [name, ...rest]) : [];
  });
}

function startsWith(path: Names, start: Names): boolean {
  return start.every((name, at) => path[at] === name);
}
