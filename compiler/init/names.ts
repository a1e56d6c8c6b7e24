import { SYSTEM_COLUMNS } from "../flows/ir/index.js";
import { snakeCase } from "../../runtime/plan/index.js";
import { generatedName } from "../sql/index.js";

export { snakeCase };

/** A name for a flow or a project: lowercase ASCII, from a letter. */
export function configName(name: string, fallback: string): string {
  const plain = snakeCase(snakeCase(name).normalize("NFKD").replace(/\W/g, ""));
  return /^[a-z]/.test(plain) ? plain : snakeCase(`${fallback}_${plain}`);
}

/** The name of the column that copies a table's column: its own, if Postgres allows it. */
export function columnName(name: string): string {
  return name === "" || SYSTEM_COLUMNS.has(name) ? `${name}_` : generatedName(name);
}

export interface Named {
  readonly name: string;
  /** Says why it is not the name that was wanted, if it is not. */
  readonly notes: readonly string[];
}

/** Hands out names that fit Postgres and differ from each other. */
export class Names {
  readonly #taken: Set<string>;

  constructor(taken: Iterable<string> = []) {
    this.#taken = new Set(taken);
  }

  take(wanted: string): Named {
    let name = generatedName(wanted);
    const notes = name === wanted ? [] : ["Shortened to the 63 bytes that Postgres allows."];
    if (this.#taken.has(name)) notes.push(`The name \`${name}\` is taken.`);
    for (let nth = 2; this.#taken.has(name); nth += 1) name = generatedName(`${wanted}_${nth}`);
    this.#taken.add(name);
    return { name, notes };
  }

  /** Names them all, in their order. Those that are already spelled as wanted choose first. */
  takeAll<T extends { readonly wanted: string; readonly spelled: string }>(items: readonly T[]): (T & Named)[] {
    const first = new Map(
      items.filter((item) => item.wanted === item.spelled).map((item) => [item, this.take(item.wanted)]),
    );
    return items.map((item) => ({ ...item, ...(first.get(item) ?? this.take(item.wanted)) }));
  }
}
