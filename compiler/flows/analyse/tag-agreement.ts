// Each tag of `id_of` counts from 1, so a number of one tag is also some other record's number under the next.
import { type Diagnostic, error } from "../../syntax/diagnostics/index.js";
import { type Column, type Flow, inputsOf, isOnlyNull, settingsOf } from "../ir/index.js";
import { workedOutIn } from "./worked-out.js";

interface Numbered {
  readonly column: Column;
  readonly tags: readonly string[];
  /** Its flow reads tables of the sink, so a value without a tag may be a number that `id_of` gave. */
  readonly readsSink: boolean;
}

/** Refuses a reference that is numbered otherwise than its key, and a shared key with two tags. */
export function checkTagsAgree(flows: readonly Flow[]): readonly Diagnostic[] {
  const keys = new Map<string, Numbered[]>();
  const diagnostics: Diagnostic[] = [];
  for (const flow of flows) {
    for (const { config, key } of flow.targets) {
      if (!key[0] || key.length > 1) continue;
      const [own, writers] = [numbered(flow, key[0]), keys.get(tableOf(flow, config.table)) ?? []];
      const other = writers.find((writer) => writer.tags.length > 0 && own.tags.length > 0 && !agree(own, writer));
      if (other) {
        const help = `use one tag, and tell the sources apart in the value: \`id_of('${other.tags.at(-1)}', '${flow.config.name}:' || …)\``;
        diagnostics.push(disagreement(own, other, "two records would get one key", help));
      }
      keys.set(tableOf(flow, config.table), [...writers, own]);
    }
  }
  for (const flow of flows) {
    for (const column of flow.targets.flatMap(({ columns }) => columns)) {
      const table = settingsOf(column)?.references?.value;
      if (table === undefined || column.type.kind !== "int" || isOnlyNull(column)) continue;
      const [own, writers] = [numbered(flow, column), keys.get(tableOf(flow, table)) ?? []];
      const [key] = writers;
      if (key?.column.type.kind !== "int" || writers.some((writer) => agree(own, writer))) continue;
      const tag = key.tags.at(-1);
      const help = tag === undefined ? "write `id_of` on both, or on neither" : `write \`id_of('${tag}', …)\` here too`;
      diagnostics.push(disagreement(own, key, "it would refer to the wrong rows", help));
    }
  }
  return diagnostics;
}

function tableOf({ config }: Flow, table: string): string {
  return `${config.sink.value}.${table}`;
}

function numbered(flow: Flow, column: Column): Numbered {
  return {
    column,
    tags: workedOutIn([column.value]).flatMap(({ kind, detail }) => (kind === "id" ? detail : [])),
    readsSink: inputsOf(flow).some(({ connection }) => connection === flow.config.sink.value),
  };
}

function agree(one: Numbered, other: Numbered): boolean {
  if (one.tags.length === 0) return other.tags.length === 0 || one.readsSink;
  return other.tags.length === 0 ? other.readsSink : one.tags.some((tag) => other.tags.includes(tag));
}

function disagreement(own: Numbered, key: Numbered, result: string, help: string): Diagnostic {
  const [ours, theirs] = [own, key].map(({ tags }) => (tags.length > 0 ? `the tag '${tags.at(-1)}'` : "no `id_of`"));
  const message = `this column has ${ours}, and ${key.column.place.path} has ${theirs}, so ${result}`;
  return {
    ...error("F0112", own.column.place, message, help),
    related: [{ span: key.column.place.span, label: "the key" }],
  };
}
