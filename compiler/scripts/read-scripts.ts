import { isScriptPath, type Script, SCRIPT_STAGES, scriptName } from "../../runtime/plan/index.js";
import { compareText, type ConfigFiles } from "../config/index.js";
import { type Diagnostic, suggest } from "../syntax/diagnostics/index.js";
import { checkStatements } from "./check-statements.js";

const STAGE_FOLDERS = "sql/before/, sql/loaded/ or sql/after/";

/** Hidden files, such as an editor's, are no scripts. */
export function isScriptFile(path: string): boolean {
  return isScriptPath(path) && /\.sql$/i.test(path) && !path.includes("/.");
}

/** A config's scripts, in the order in which they run. `sinks` are the connections that flows write to. */
export function readScripts(
  files: ConfigFiles,
  sinks: readonly string[],
): { readonly scripts: readonly Script[]; readonly diagnostics: readonly Diagnostic[] } {
  const scripts: Script[] = [];
  const diagnostics: Diagnostic[] = [];
  for (const [path, text] of [...files].filter(([each]) => isScriptFile(each)).sort(([a], [b]) => compareText(a, b))) {
    const place = placeOf(path, sinks, scripts);
    if ("message" in place)
      diagnostics.push({ severity: "error", code: "F0103", span: { file: path, start: 0, end: 0 }, ...place });
    // Git and editors add these and take them away, which must not count as an edit.
    else scripts.push({ path, ...place, text: text.replace(/^\uFEFF+/, "").replace(/(?<!\r)\r+\n/g, "\n") });
    diagnostics.push(...checkStatements(path, text));
  }
  const rank = ({ stage }: Script): number => SCRIPT_STAGES.indexOf(stage);
  scripts.sort(
    (a, b) => rank(a) - rank(b) || compareText(a.sink, b.sink) || compareText(scriptName(a.path), scriptName(b.path)),
  );
  return { scripts, diagnostics };
}

function placeOf(
  path: string,
  sinks: readonly string[],
  others: readonly Script[],
): Pick<Script, "stage" | "sink"> | Pick<Diagnostic, "message" | "help"> {
  const [folder, named, deeper] = path.split("/").slice(1, -1);
  const stage = SCRIPT_STAGES.find((each) => each === folder);
  if (folder === undefined)
    return { message: "a script must be in a folder that says when it runs", help: `move it to ${STAGE_FOLDERS}` };
  if (stage === undefined) {
    const help = suggest(folder, SCRIPT_STAGES) ?? `move it to ${STAGE_FOLDERS}; or out of sql/, if it is not to run`;
    return { message: `sql/${folder}/ is no folder of scripts`, help };
  }
  if (sinks.length === 0)
    return { message: "a script runs on the sink of a flow, and there is no flow", help: "write one under flows/" };
  const folders = sinks.map((each) => `sql/${stage}/${each}/`).join(" or ");
  const sink = named ?? (sinks.length === 1 ? sinks[0] : undefined);
  if (sink === undefined)
    return { message: "there are several sinks, so a script must say which it is for", help: `move it to ${folders}` };
  if (!sinks.includes(sink)) {
    const message = `a folder in sql/${stage}/ names a sink, and no flow writes to \`${sink}\``;
    return { message, help: suggest(sink, sinks) ?? `move the script to ${folders}` };
  }
  if (deeper !== undefined)
    return { message: "a sink's folder of scripts holds no folders", help: `move it to sql/${stage}/${sink}/` };
  const twin = others.find((other) => other.sink === sink && scriptName(other.path) === scriptName(path));
  return twin ? { message: `${twin.path} has the same name and sink`, help: "rename one of them" } : { stage, sink };
}
