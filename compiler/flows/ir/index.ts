// A flow as the compiler knows it once its names are resolved: readonly data that holds typed expressions.
// `resolve/` builds it; `analyse/` and the stage that writes SQL only read it.

export { isOnlyNull, settingsOf } from "./columns.js";
export type {
  Aggregate,
  Assertion,
  Column,
  Flow,
  Identity,
  Input,
  Join,
  Mapping,
  Nest,
  Predicate,
  RecordLink,
  Rows,
  Target,
  WorkedOutKind,
} from "./flow.js";
export { inputsOf } from "./inputs.js";
export { indexColumns, isOwnAlias, pathText, rowAlias, soleName, SYSTEM_COLUMNS } from "./names.js";
export {
  arrayColumn,
  CARRIED_KEY,
  columnAt,
  fieldNamed,
  fieldsOf,
  kindColumn,
  lockedAt,
  mayBeWider,
  NEW_FIELD,
  opened,
  ORIGIN_COLUMN,
  type StagedColumn,
  stagedName,
  stagedType,
  type Staging,
  withoutLength,
} from "./staging.js";
