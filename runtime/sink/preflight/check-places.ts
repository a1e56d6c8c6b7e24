import type { Client } from "pg";
import { quoteName } from "../../postgres/index.js";
import { flowsOn, listTargets, type Load, quoteTarget, type Refusal, type Sink, targetsOf } from "../session/index.js";

// An index, too, can be made only with the right to create in its table's schema.
const PLACES = `
  SELECT id, quote_ident(current_user) AS role, quote_ident(current_database()) AS database,
    EXISTS (SELECT FROM pg_class WHERE relnamespace = 'pg_catalog'::regnamespace AND relname = target.name) AS "isInCatalog",
    pg_namespace.oid IS NULL AND NOT has_database_privilege(current_database(), 'CREATE') AS "lacksSchema",
    NOT has_schema_privilege(pg_namespace.oid, 'USAGE') AS "lacksUsage",
    NOT has_schema_privilege(pg_namespace.oid, 'CREATE') AND coalesce(pg_has_role(relowner, 'USAGE'), true) AS "lacksCreate"
  FROM json_to_recordset($1) AS target (id text, schema name, name name)
  LEFT JOIN pg_namespace ON nspname = schema
  LEFT JOIN pg_class ON (relnamespace, relname) = (pg_namespace.oid, target.name)`;

type Place = Record<"id" | "role" | "database", string> &
  Record<"isInCatalog" | "lacksSchema" | "lacksUsage" | "lacksCreate", boolean | null>;

/** Why a target cannot be where the plan has it. */
export async function checkPlaces(client: Client, sink: Sink, load: Load): Promise<Refusal[]> {
  const flows = load.flows.map(({ flow }) => flow);
  const { rows } = await client.query<Place>(PLACES, [listTargets(sink.database, targetsOf(flows))]);
  const places = new Map(rows.map((place) => [place.id, place]));
  const names = new Map(targetsOf(flowsOn(sink)).map((target) => [quoteTarget(sink.database, target), target.table]));
  return flows.flatMap((flow) =>
    flow.targets.flatMap((target): Refusal | [] => {
      const { table, relation } = target;
      const refusal = (problem: string, help: string): Refusal => ({
        message: `flows[${flow.name}].to.${table}: ${problem}`,
        help,
      });
      const { role, database, isInCatalog, lacksSchema, lacksUsage, lacksCreate } = places.get(table)!;
      const other = names.get(quoteTarget(sink.database, target)) ?? table;
      if (other !== table) {
        return refusal(
          `it is the same table as the target \`${other}\``,
          "leave out a `schema:` that is the connection's own",
        );
      }
      // A table of the sink's own schema is named without it, and Postgres looks in its own catalog first.
      const own = relation?.name ?? table;
      if (isInCatalog && (relation?.schema ?? sink.database.schema) === sink.database.schema) {
        return refusal(
          `Postgres would take \`${own}\` for its own \`pg_catalog.${own}\``,
          "give the target another name",
        );
      }
      if (!relation) return [];
      const schema = quoteName(relation.schema);
      if (lacksSchema) {
        return refusal(
          `there is no schema \`${relation.schema}\`, and the role ${role} may not create one`,
          `CREATE SCHEMA ${schema} AUTHORIZATION ${role}; or GRANT CREATE ON DATABASE ${database} TO ${role}`,
        );
      }
      const lacking = [...(lacksUsage ? ["USAGE"] : []), ...(lacksCreate ? ["CREATE"] : [])].join(", ");
      if (lacking === "") return [];
      return refusal(
        `the role ${role} lacks the ${lacking} privilege on the schema \`${relation.schema}\``,
        `GRANT ${lacking} ON SCHEMA ${schema} TO ${role}`,
      );
    }),
  );
}
