// Extended JSON, parsed into BSON and written from it, with no digit lost either way.

export { latin1Name, membersOf } from "./json-members.js";
export { JsonSyntaxError, parseExtendedJson } from "./parse-extended-json.js";
export {
  fromShellSyntax,
  inShellTerms,
  mayHoldOldRegex,
  offsetInShellSyntax,
  withRegexesOfVersion1,
} from "./shell-syntax.js";
export { isTag } from "./unwrap.js";
export { type Fault, REPEATED, writeExtendedJson } from "./write-extended-json.js";
