// The user's own SQL on a sink: which scripts have yet to run, rehearsing them, and running each once.
export { pendingScripts, readPending } from "./pending-scripts.js";
export { rehearseScripts } from "./rehearse-scripts.js";
export { runScript, runScripts, scriptCheck } from "./run-script.js";
export { hasFailedLoadedScript, isFailedScript, SCRIPT_FAILED, scriptFailure } from "./script-error.js";
