import { type PlanPublication, sha256 } from "../../../runtime/plan/index.js";
import { sortedBy } from "../../config/index.js";
import { ident, sql, SqlFile, tableName } from "../../sql/index.js";
import { type Flow, type Input, inputsOf } from "../ir/index.js";

/** A slot's name is this and 17 characters more. */
const LONGEST_NAME = 40;

/** Writes `sources/<connection>.sql` for each Postgres source of which a table is followed. */
export function emitPublications(
  migration: string,
  flows: readonly Flow[],
): { readonly publications: readonly PlanPublication[]; readonly files: readonly SqlFile[] } {
  const logged = flows
    .flatMap(inputsOf)
    .filter(
      ({ followed, writtenAs, staging }) =>
        followed && writtenAs === undefined && staging.shape === "rows" && !staging.isPlain,
    );
  const emitted = [...new Set(logged.map(({ connection }) => connection))].sort().map((connection) => {
    // An entity that any flow reads with the tables that inherit from it is published with them.
    const inputs = logged
      .filter((input) => input.connection === connection)
      .toSorted((a, b) => Number(b.only) - Number(a.only));
    const own = new Map(inputs.map((input) => [input.entity, input]));
    return emitPublication(
      migration,
      connection,
      sortedBy([...own.values()], ({ entity }) => entity),
    );
  });
  return { publications: emitted.map(({ publication }) => publication), files: emitted.map(({ file }) => file) };
}

function emitPublication(
  migration: string,
  connection: string,
  inputs: readonly Input[],
): { publication: PlanPublication; file: SqlFile } {
  const purpose =
    "Runs on the source before following begins. If ferryc's role does not own the tables, their owner runs it first.";
  const file = new SqlFile(`sources/${connection}.sql`, `the flows that read \`${connection}\``, purpose, "the flows");
  const name = publicationName(`ferry_${migration}_${connection}`);
  const create = file.add({ name: "create publication", statements: [sql`CREATE PUBLICATION ${ident(name)};`] });
  const tables = inputs.map(({ entity, only, schema: { relation = { name: entity } } }) => {
    const table = only ? sql`ONLY ${tableName(relation)}` : tableName(relation);
    const add = file.add({
      name: `publish ${entity}`,
      statements: [sql`ALTER PUBLICATION ${ident(name)} ADD TABLE ${table};`],
    });
    return { entity, add };
  });
  return { publication: { connection, name, create, tables }, file };
}

function publicationName(wanted: string): string {
  const plain = wanted.toLowerCase().replace(/[^a-z0-9_]/g, "_");
  return plain === wanted && plain.length <= LONGEST_NAME
    ? plain
    : `${plain.slice(0, LONGEST_NAME - 9)}_${sha256(wanted).slice(-8)}`;
}
