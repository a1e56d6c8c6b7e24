// A Postgres server. `connect/` reaches it, `catalog/` describes its tables, `read/` reads their rows, and
// `log/` follows their changes.

import { type Connector, TRIGGERS_OPTION } from "../connector/index.js";
// Not through its folder's entry, which loads the driver.
import { schemaOf, urlParameters } from "./connect/url-parameters.js";

const postgres: Connector = {
  type: "postgres",
  description: "A PostgreSQL server: 12 or later as a source, 15 or later as a sink or state store.",
  roles: ["source", "sink", "state"],
  shape: "rows",
  cutsByKey: true,
  hasPostgresCatalog: true,
  recognises: (from) => /^(jdbc:)?postg(res|resql|is)(\+\w+)?:\/\//.test(from),
  lanesPerThread: 2,
  options: {
    type: "object",
    required: ["url"],
    properties: {
      url: {
        type: "string",
        description: "A `postgres://user:password@host:port/database` URL. It may set `sslmode` and `sslrootcert`.",
        "x-ferry-secret": true,
      },
      password: {
        type: "string",
        description: "The password, in place of one in the URL. It needs no percent-encoding.",
        "x-ferry-secret": true,
      },
      schema: {
        type: "string",
        minLength: 1,
        default: "public",
        description: "The schema of target tables, and of entities that name none.",
      },
      drop_indexes: {
        type: "boolean",
        default: false,
        description: "Drops the non-unique indexes of existing targets for the load, and builds them again after it.",
      },
      foreign_keys: {
        enum: ["defer", "enforce"],
        default: "defer",
        description: "`defer` drops the foreign keys of existing targets for the load; `enforce` keeps them in force.",
      },
      triggers: TRIGGERS_OPTION,
    },
  },
  checkOptions(name, { url, schema }, stated) {
    if (stated.includes("schema")) schemaOf(name, urlParameters(name, String(url)), schema, true);
  },
  openSource: async (name, options, notify) =>
    (await import("./read/index.js")).openPostgresSource(name, options, notify),
  openDatabase: async (name, options, notify) =>
    (await import("./connect/index.js")).openPostgresDatabase(name, options, notify),
};

export default postgres;
