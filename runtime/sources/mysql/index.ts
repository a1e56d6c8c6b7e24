// A MySQL or MariaDB server. `connect/` reaches it, `catalog/` describes its tables, `read/` reads their rows, and
// `log/` follows their changes.

import type { Connector } from "../connector/index.js";
// Not through its folder's entry, which loads the driver.
import { MYSQL_URL } from "./connect/read-url.js";

const mysql: Connector = {
  type: "mysql",
  description: "A database of MySQL 8 or later, or of MariaDB 10.6 or later.",
  roles: ["source"],
  shape: "rows",
  plainRows: true,
  cutsByKey: true,
  snapshotsStayInThread: true,
  options: {
    type: "object",
    required: ["url"],
    properties: {
      url: {
        type: "string",
        description: "A `mysql://user:password@host:port/database` URL. It may set `ssl-mode` and `ssl-ca`.",
        "x-ferry-secret": true,
      },
      password: {
        type: "string",
        description: "The password, in place of one in the URL. It needs no percent-encoding.",
        "x-ferry-secret": true,
      },
      holds_utf8: {
        type: "array",
        items: { type: "string" },
        description: "Each `table.column` that is declared latin1, and whose bytes are to be read as UTF-8.",
      },
    },
  },
  recognises: (from) => MYSQL_URL.test(from),
  openSource: async (name, options) => (await import("./read/index.js")).openMysqlSource(name, options),
};

export default mysql;
