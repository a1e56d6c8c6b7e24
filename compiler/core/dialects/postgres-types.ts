import type { DataType } from "../../../runtime/plan/index.js";
import type { Code } from "../../sql/index.js";
import { postgresType } from "../types/index.js";
import { castTo } from "./value-layout.js";

export function cast(value: Code, type: DataType): Code {
  return castTo(value, postgresType(type));
}
