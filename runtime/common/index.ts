// What every other folder uses: the errors that users see and their exit codes, hiding secrets, and the wording of
// counts.
export { defineNavigator } from "./define-navigator.js";
export { EXIT, type ExitCode, FerryError, type Problem } from "./ferry-error.js";
export { mermaidText } from "./mermaid-text.js";
export { namelessFile } from "./nameless-file.js";
export { PRIVATE_MODE, writePrivateFile } from "./private-file.js";
export { holdsSecrets } from "./secret-names.js";
export { forgetSecrets, hideSecret, MASK, redact, redactedJson, secretPattern } from "./secrets.js";
export { untilAborted } from "./until-aborted.js";
export { counted, duration, grouped, printable, utcTime } from "./wording.js";
