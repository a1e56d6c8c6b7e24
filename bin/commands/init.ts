import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Option } from "commander";
import { GRANTS_FILE, leftBehindLine, scaffold } from "../../compiler/init/index.js";
import { count } from "../../compiler/syntax/diagnostics/index.js";
import {
  mapOntoSink,
  refuseOversized,
  SINK_VARIABLE,
  SOURCE_VARIABLE,
  readsCsv,
  sourceConnection,
  surveySink,
  surveySource,
} from "../../project/disk/index.js";
import { EXIT, FerryError } from "../../runtime/common/index.js";
import { isScriptPath, type LeftBehind } from "../../runtime/plan/index.js";
import { connectors } from "../../runtime/sources/index.js";
import { type Cli, shownPath } from "../cli.js";
import { type Command, repeated } from "../command.js";
import { CSV_FLAGS, type CsvFlags, withCsvFlags } from "../csv-flags.js";
import { locationFlags } from "../location-flags.js";
import { mappingJson, mappingSections } from "../mapping-lines.js";

const IGNORED = ".ferry/";

export const command: Command<
  {
    readonly from?: string;
    readonly into?: string | true;
    readonly schema?: readonly string[];
    readonly rowsOnly?: boolean;
    readonly models?: boolean;
  } & CsvFlags
> = {
  options: [
    new Option(
      "--from <url-or-dir>",
      "an export or a directory of them, a SQLite file, a Postgres URL, or a MySQL or MongoDB URL with its database",
    ).env(SOURCE_VARIABLE),
    new Option("--schema <name>", "only this schema of a Postgres database; may be repeated").argParser(repeated),
    new Option("--rows-only", "from Postgres, write only flows, which create plain tables; it needs no pg_dump"),
    ...CSV_FLAGS,
    new Option("--into [url]", `map onto the tables that this Postgres database has (default: ${SINK_VARIABLE})`),
    new Option("--models", "in a project that has flows, draft entities and mappings from their targets").conflicts([
      "into",
      "schema",
      "rowsOnly",
    ]),
  ],
  examples: {
    "ferryc init": `a flow for each table or collection of the database that ${SOURCE_VARIABLE} names`,
    "ferryc init --schema shop --schema billing": "only these schemas of a Postgres database",
    "ferryc init --from ./exports": "a flow for each CSV file, and each that mongoexport or mongodump wrote",
    "ferryc init --into": `flows into the tables that an ORM has made in the database that ${SINK_VARIABLE} names`,
    "ferryc init --models": "an entity for each target of the project's flows, best once they have run",
  },
  async run(cli, { from, into, schema, rowsOnly, models, ...csvFlags }) {
    const { configDir } = cli;
    if (models) return addModels(cli, from);
    if (!from) throw noSource();
    const choices = { schemas: schema && [...new Set(schema)], rowsOnly };
    const source = withCsvFlags(sourceConnection(from, configDir, choices), csvFlags);
    refuseToOverwrite(configDir);
    const sinkUrl = into === true ? process.env[SINK_VARIABLE] : into;
    const existing = into === undefined ? undefined : await surveySink(sinkUrl, configDir, choices.schemas ?? []);
    const {
      draft: plain,
      name,
      listed,
      schemas,
      declared,
    } = await surveySource(from, source, configDir, (entity) => cli.note(`discovering ${entity}`), {
      ...choices,
      // The tables exist, so the source's own definitions are of no use.
      rowsOnly: rowsOnly || into !== undefined,
    });
    if (plain.flows.length === 0) throw nothingToCopy(readsCsv(source), plain.leftBehind);
    const mapping = existing && mapOntoSink(plain, existing);
    const draft = mapping ?? plain;

    const files = scaffold(draft, {
      name,
      source,
      listed,
      schemas,
      declared: mapping ? undefined : declared,
      connectors: connectors(),
    });
    for (const [file, text] of files) refuseOversized(file, text);
    const paths = [...files].map(([file, text]) => writeNew(join(configDir, file), text));
    const gitignore = join(dirname(configDir), ".gitignore");
    if (!existsSync(gitignore)) paths.push(writeNew(gitignore, `${IGNORED}\n`));

    const tables = draft.flows.flatMap(({ targets }) => targets.map(({ table }) => table));
    const flags = locationFlags(cli);
    const next = [
      ...(source.url && process.env[SOURCE_VARIABLE] !== from
        ? [`export ${SOURCE_VARIABLE}=…  # what you gave to --from`]
        : []),
      ...(mapping && process.env[SINK_VARIABLE] === sinkUrl
        ? []
        : [`export ${SINK_VARIABLE}=postgres://…  # the database to load`]),
      `ferryc compile${flags}  # writes the SQL, for review`,
      ...(mapping ? [`ferryc run --dry-run${flags}`] : []),
      `ferryc run${flags}`,
      `ferryc verify${flags}`,
    ];
    const scripts = [...files.keys()].filter(isScriptPath).length;
    const remarks = plain.whole?.remarks ?? plain.remarks ?? [];
    const lines = [
      `wrote ${shownPath(configDir)}: ${count(draft.flows.length, "flow")} into ${count(tables.length, "table")}${scripts > 0 ? `, and ${plain.whole ? "the schema in " : ""}${count(scripts, "script")}` : ""}`,
      ...(files.has(GRANTS_FILE)
        ? [
            `owners and grants are in ${shownPath(join(configDir, GRANTS_FILE))}, which is not run: the sink may lack their roles`,
          ]
        : []),
      ...(/^\/?\.ferry\/?\r?$/m.test(readFileSync(gitignore, "utf8"))
        ? []
        : [`add ${IGNORED} to ${shownPath(gitignore)}`]),
      ...section("Left behind:", draft.leftBehind.map(leftBehindLine)),
      ...section(`Check in the ${plain.whole ? "scripts" : "flows"}:`, remarks.map(leftBehindLine)),
      ...(mapping ? mappingSections(mapping).flatMap((each) => section(...each)) : []),
      ...section(`Next, read ${shownPath(join(configDir, "flows"))}, and then:`, next),
    ];
    cli.result(lines.join("\n"), {
      files: paths,
      tables,
      left_behind: draft.leftBehind,
      ...(remarks.length > 0 && { to_check: remarks }),
      ...(mapping && mappingJson(mapping)),
      next,
    });
    return EXIT.done;
  },
};

async function addModels(cli: Cli, from: string | undefined): Promise<typeof EXIT.done> {
  if (from !== process.env[SOURCE_VARIABLE]) {
    const help = "run `ferryc init --from …` first, and then `ferryc init --models`";
    throw new FerryError({
      code: "F0105",
      exit: EXIT.usage,
      message: "`--models` reads a project, and no source",
      help,
    });
  }
  const { initModels } = await import("../../project/init-models.js");
  const { entities, relationships, leftBehind, files, extended } = await initModels(cli.configDir);
  const [flags, dir] = [locationFlags(cli), shownPath(join(cli.configDir, "models"))];
  const next = [
    `ferryc compile${flags}`,
    `ferryc run --models${flags}  # or \`ferryc run\`, if the flows have yet to run`,
  ];
  const lines = [
    `wrote ${dir}: ${entities.length === 1 ? "1 entity" : `${entities.length} entities`} and ${count(relationships.length, "relationship")}`,
    ...(extended ? [`added \`models\` to ${shownPath(extended)}, to say where they are built`] : []),
    ...section("Left behind:", leftBehind.map(leftBehindLine)),
    ...section(`Next, read ${dir}, and then:`, next),
  ];
  cli.result(lines.join("\n"), {
    files: files.map((file) => shownPath(file)),
    entities: entities.map(({ name }) => name),
    relationships: relationships.map(({ name }) => name),
    left_behind: leftBehind,
    next,
  });
  return EXIT.done;
}

function refuseToOverwrite(dir: string): void {
  const stats = statSync(dir, { throwIfNoEntry: false });
  if (!stats || (stats.isDirectory() && readdirSync(dir).every((name) => name.startsWith(".")))) return;
  throw new FerryError({
    code: "F0402",
    exit: EXIT.refused,
    message: `${shownPath(dir)} already exists, and \`init\` overwrites nothing`,
    help: "move it away, or name another directory with `--config`",
  });
}

function noSource(): FerryError {
  const help = `export ${SOURCE_VARIABLE} with a Postgres, MySQL or MongoDB URL, or give \`--from\` a directory of exports`;
  return new FerryError({ code: "F0105", exit: EXIT.usage, message: "no source is given", help });
}

function nothingToCopy(isDirectory: boolean, leftBehind: readonly LeftBehind[]): FerryError {
  const message = `the ${isDirectory ? "directory" : "source"} has nothing that can be copied`;
  return new FerryError({
    code: "F0403",
    exit: EXIT.refused,
    message: [message, ...leftBehind.map((left) => `  ${leftBehindLine(left)}`)].join("\n"),
    help: isDirectory
      ? "name the one that holds .json, .jsonl, .bson or .csv files: mongodump writes a directory for each database"
      : "check the URL's database, what its user may read, and for Postgres `--schema`",
  });
}

function writeNew(path: string, text: string): string {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { flag: "wx" });
  return shownPath(path);
}

function section(title: string, lines: readonly string[]): string[] {
  return lines.length > 0 ? ["", title, ...lines.map((line) => `  ${line}`)] : [];
}
