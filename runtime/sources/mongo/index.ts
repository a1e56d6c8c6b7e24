// A MongoDB server, whose documents are read as raw BSON, in ranges of `_id`.

import type { Connector } from "../connector/index.js";

const mongoConnector: Connector = {
  type: "mongo",
  description: "A MongoDB database. An entity is a collection or a view.",
  roles: ["source"],
  shape: "documents",
  cutsByKey: true,
  takesMongoFilters: true,
  lanesPerThread: 2,
  recognises: (from) => /^mongodb(\+srv)?:\/\//.test(from),
  options: {
    type: "object",
    properties: {
      url: {
        type: "string",
        description: "A connection string, `mongodb://…` or `mongodb+srv://…`.",
        "x-ferry-secret": true,
      },
      database: { type: "string", minLength: 1, description: "The database to read. By default, the one in `url`." },
    },
    required: ["url"],
  },
  async openSource(name, options) {
    const { openMongoSource } = await import("./source.js");
    return openMongoSource(name, options);
  },
};

export default mongoConnector;
