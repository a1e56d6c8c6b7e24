// The embedded Postgres, which the usual driver reaches through a socket in memory.

import { type Connector, TRIGGERS_OPTION } from "../connector/index.js";

const pglite: Connector = {
  type: "pglite",
  description: "The embedded Postgres, which runs inside ferryc and needs no server.",
  roles: ["sink", "state"],
  isEmbedded: true,
  options: {
    type: "object",
    required: ["path"],
    properties: {
      path: {
        type: "string",
        minLength: 1,
        description: "Its data directory, relative to `ferry/`. It is created if it does not exist.",
        "x-ferry-path": true,
      },
      schema: { type: "string", minLength: 1, default: "public", description: "The schema of target tables." },
      triggers: TRIGGERS_OPTION,
    },
  },
  async openDatabase(name, options) {
    const { openEmbeddedDatabase } = await import("./database.js");
    const triggers = options.triggers === "disable" ? "disable" : "fire";
    const extensions = Array.isArray(options.extensions) ? options.extensions.map(String) : undefined;
    return openEmbeddedDatabase(name, {
      path: String(options.path),
      schema: String(options.schema),
      triggers,
      extensions,
    });
  },
};

export default pglite;
