// What a dead letter keeps of its record: which fields, and how a row or a document is trimmed to them.
export {
  type FieldPath,
  type KeptFields,
  letterContent,
  mergeTrimmings,
  pathsRead,
  readsWithheld,
  withheldPaths,
} from "./kept-fields.js";
export { handlesSecrets, isSecretColumn, listsSecret, secretColumns, shownKey } from "./secret-values.js";
export { shownChecks } from "./shown-checks.js";
export { copier, copyOfCopy, keyOfLetter, letterCopier, missingFromCopy, type StoredCopy } from "./stored-copy.js";
