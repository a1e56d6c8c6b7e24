import type { Client } from "pg";
import type { Owner } from "./decoder.js";
import { type Followed, familyOf } from "./followed.js";

/** Which entities the rows of each table belong to. A table that has once belonged to an entity is not forgotten. */
export class Owners {
  /** The id of each entity's own table. */
  readonly roots: Map<string, number>;
  readonly #byTable = new Map<number, Map<string, Owner>>();

  constructor(
    private readonly followed: Followed,
    private readonly encoding: string,
    formerly: ReadonlyMap<string, number>,
  ) {
    this.roots = new Map([...formerly].filter(([entity]) => followed.inputs.some((input) => input.entity === entity)));
  }

  of(table: number): readonly Owner[] {
    return [...(this.#byTable.get(table)?.values() ?? [])];
  }

  async refresh(client: Client): Promise<void> {
    const { server, inputs } = this.followed;
    const { rows } = await client.query<{ input: number; root: number; tables: number[]; key: string[] }>(
      `WITH RECURSIVE ${familyOf(server.schema, inputs, this.roots)}
       SELECT input, root, array_agg(oid) AS tables, ARRAY(
         SELECT encode(convert_to(name, $2), 'hex') FROM json_array_elements_text($1::json -> input) AS name
       ) AS key
       FROM family GROUP BY input, root`,
      [JSON.stringify(inputs.map(({ key }) => key)), this.encoding],
    );
    for (const { input, root, tables, key } of rows) {
      const { entity } = inputs[input]!;
      this.roots.set(entity, root);
      for (const table of tables) {
        const owners = this.#byTable.get(table) ?? new Map<string, Owner>();
        this.#byTable.set(table, owners.set(entity, { entity, key }));
      }
    }
  }
}
