import { databaseIdentity, readValueForms, type ValueForms, withClient } from "../../../postgres/index.js";
import type { ConnectionOptions, Database, Notify } from "../../connector/index.js";
import { openServer } from "./server.js";

export function openPostgresDatabase(name: string, options: ConnectionOptions, notify?: Notify): Database {
  const server = openServer(name, options, { notify });
  let forms: Promise<ValueForms> | undefined;
  return {
    name,
    schema: server.schema,
    dropIndexes: options.drop_indexes === true,
    foreignKeys: options.foreign_keys === "enforce" ? "enforce" : "defer",
    triggers: options.triggers === "disable" ? "disable" : "fire",
    embedded: false,
    connect: server.connect,
    release: server.release,
    identity: () => withClient(server, databaseIdentity),
    valueForms: () =>
      (forms ??= withClient(server, readValueForms).catch((error: unknown) => {
        forms = undefined;
        throw error;
      })),
    reach: server.reach,
    close: server.close,
  };
}
