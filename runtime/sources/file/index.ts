// Exports and dumps, which are split into documents and cut into ranges by offset.

import type { Connector } from "../connector/index.js";

const fileConnector: Connector = {
  type: "file",
  description: "What mongoexport or mongodump wrote. Entity `orders` is `orders.json`, `.jsonl`, `.ndjson` or `.bson`.",
  roles: ["source"],
  shape: "documents",
  cutsByKey: false,
  options: {
    type: "object",
    properties: {
      path: {
        type: "string",
        minLength: 1,
        description: "A directory, one file or a mongodump archive, relative to `ferry/`. Files may be gzipped.",
        "x-ferry-path": true,
      },
    },
    required: ["path"],
  },
  async openSource(name, options) {
    const { FileSource } = await import("./source.js");
    return new FileSource(name, String(options.path));
  },
};

export default fileConnector;
