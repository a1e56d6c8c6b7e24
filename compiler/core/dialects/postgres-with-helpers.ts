import { callHelper, integer } from "../../sql/index.js";
import type { Dialect } from "./dialect.js";
import { postgres } from "./postgres.js";

const TIME_READERS = { refused: "read_wall_clock", required: "read_instant", allowed: "read_time" } as const;

/**
 * Postgres as ferryc's own plan writes it: text is read by the functions of `helpers/models.sql`. Postgres pastes their
 * bodies into the query, and they are PARALLEL SAFE, since it rules a parallel plan out before it does so.
 */
export const postgresWithHelpers: Dialect = {
  ...postgres,
  parseScalar(text, type) {
    if (type.kind !== "decimal") return callHelper(type.kind === "int" ? "read_int" : "read_bool", text);
    if (!type.digits) return callHelper("read_number", text);
    const { precision, scale } = type.digits;
    return postgres.cast(callHelper("read_decimal", text, integer(precision), integer(scale)), type);
  },
  parseIso: (text, offset) => callHelper(TIME_READERS[offset], text),
  // Postgres 15 can tell that text is not JSON only by trying, which takes a function.
  parseJson: (text) => callHelper("text_to_json", text),
};
