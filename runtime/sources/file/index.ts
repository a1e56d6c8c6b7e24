// Exports and dumps, which are split into documents, and CSV files (`csv-*.ts`), which are split into plain rows. Both are
// cut into ranges by offset.

import type { Connector } from "../connector/index.js";

const fileConnector: Connector = {
  type: "file",
  description:
    "Exports, dumps and CSV files. Entity `orders` is `orders.json`, `.jsonl`, `.ndjson`, `.bson`, `.csv` or `.tsv`.",
  roles: ["source"],
  shape: "documents",
  cutsByKey: false,
  readsFiles: true,
  options: {
    type: "object",
    properties: {
      path: {
        type: "string",
        minLength: 1,
        description: "A directory, one file or a mongodump archive, relative to `ferry/`. Files may be gzipped.",
        "x-ferry-path": true,
      },
      encoding: {
        type: "string",
        minLength: 1,
        description: "Of its CSV files, such as `windows-1252`. By default UTF-8.",
      },
      separator: {
        type: "string",
        pattern: "^[\\t!#-~]$",
        description: "The character between the fields of its CSV files. By default `discover` works it out for each.",
      },
      header_line: {
        type: "integer",
        minimum: 0,
        description:
          "The line of its CSV files that names the columns, or 0 for none. By default `discover` works it out.",
      },
      quotes: { type: "boolean", description: "`false` if a quote in its CSV files is a character like any other." },
    },
    required: ["path"],
  },
  async openSource(name, options) {
    const { FileSource } = await import("./source.js");
    const { path, header_line: headerLine, ...csv } = options;
    return new FileSource(name, String(path), { ...csv, headerLine: headerLine as number | undefined });
  },
};

export default fileConnector;
