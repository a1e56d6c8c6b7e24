import { Option } from "commander";
import { LOCK_FILE } from "../../compiler/config/index.js";
import { entitiesToLock } from "../../compiler/index.js";
import { escapeControls } from "../../compiler/init/index.js";
import { compareLocks, type LockChange, newEntities, readLock, writeLock } from "../../compiler/lock/index.js";
import { count } from "../../compiler/syntax/diagnostics/index.js";
import {
  compareSchemas,
  discoverEntities,
  listNewTables,
  listSources,
  openProject,
  saveLock,
  wellKnownPath,
} from "../../project/disk/index.js";
import { EXIT, FerryError } from "../../runtime/common/index.js";
import { aboutNewTables, SCHEMA_CHANGES_HELP } from "../../runtime/work/index.js";
import { shownPath } from "../cli.js";
import { type Command, positiveInteger } from "../command.js";
import type { Paint } from "../paint.js";

const PRIVATE_KEYS_HELP =
  "`new_fields: reject` rejects their documents: take it out of the flow, and keep such keys in a column `other_fields: $record`";

interface Options {
  readonly sample?: number;
  readonly check?: boolean;
  readonly acceptSchema?: boolean;
}

export const command: Command<Options> = {
  options: [
    new Option("--sample <n>", "read only this many documents of each entity").argParser(positiveInteger),
    new Option("--check", "write nothing, and exit 4 if the sources differ from the lock"),
    new Option("--accept-schema", "record the sources' keys, defaults and triggers of today as copied").conflicts(
      "check",
    ),
  ],
  examples: {
    "ferryc discover": "read the entities that flows use, and write the lock afresh",
    "ferryc discover --check": "show how the sources have drifted from the lock",
    "ferryc discover --accept-schema":
      "let a cutover go on, once the project has the changes that a deploy made to the source",
  },
  async run(cli, { sample, check, acceptSchema }) {
    const project = openProject(cli.configDir, { ignoreLock: !check });
    const onEntity = (name: string): void => cli.note(`discovering ${name}`);
    const withPrivateKeys: string[] = [];
    const onPrivateKeys = (name: string, keys: number): void => {
      withPrivateKeys.push(`${name} has ${count(keys, "key")} like an address or a token, which the lock leaves out`);
    };
    const found = await discoverEntities(project, entitiesToLock(project.config), {
      sample,
      onEntity,
      onPrivateKeys,
    });
    const [path, text] = [wellKnownPath(project.dir, LOCK_FILE), project.sources.get(LOCK_FILE)];
    const old = readLock(text);
    const listings = await listSources(project, old.listings);
    const undecided = await listNewTables(project, found, listings);
    const compared = await compareSchemas(project, found, old.copied);
    const altered = compared.flatMap((each) => each.changes);
    cli.report(project.warnings, project.sources);

    // An entry that no flow reads any more is no drift.
    const changes = compareLocks(old.lock, found).filter(({ change }) => !check || change !== "removed");
    const newlyListed = newEntities(old.listings, listings, found);
    const appeared = [...newlyListed, ...undecided];
    const drifted = [...new Set([...changes, ...altered].map(({ entity }) => entity)), ...appeared];
    const unlisted = [...listings.keys()].filter((connection) => !old.listings.has(connection));
    const reasons = [changes, newlyListed, unlisted, old.diagnostics, acceptSchema ? altered : []];
    const isWritten = !check && (reasons.some(({ length }) => length > 0) || text === undefined);
    const copied = acceptSchema ? compared.map(({ now }) => now) : old.copied;
    if (isWritten) saveLock(project.dir, writeLock(found, listings, copied));

    const entities = count(found.size, "entity", "entities");
    const lines = [
      ...changes.flatMap((change) => changeLines(change, cli.paint)),
      ...altered.flatMap((change) =>
        changeLines({ ...change, change: `${acceptSchema ? "accepted" : "changed"} the schema of` }, cli.paint),
      ),
      ...appeared.map((entity) => `new ${escapeControls(entity)}, which no flow reads`),
    ];
    if (isWritten) lines.push(`wrote ${shownPath(path)}: ${entities}`);
    else if (drifted.length === 0) lines.push(`${shownPath(path)} is up to date: ${entities}`);
    const json = {
      lock: shownPath(path),
      written: isWritten,
      entities: [...found.keys()],
      changes,
      new: appeared,
      ...(compared.length > 0 && { schema_changes: altered }),
    };
    cli.result(lines.join("\n"), json);
    for (const { notice } of compared) if (notice) cli.note(notice);
    const isOnlyAltered = changes.length + appeared.length === 0;
    if (altered.length > 0 && !acceptSchema && !(check && isOnlyAltered)) cli.note(SCHEMA_CHANGES_HELP);
    if (undecided.length > 0)
      cli.note(escapeControls(aboutNewTables(undecided, project.config.follow !== undefined).help));
    const unwatched = unlisted.filter(
      (name) => !project.config.newTables.some(({ connection }) => connection === name),
    );
    if (check && unwatched.length > 0) {
      cli.note(`a new table or collection in ${unwatched.join(", ")} is seen once \`ferryc discover\` has listed them`);
    }
    if (isWritten && changes.some(({ gained }) => gained.length > 0)) {
      cli.note('a field that the lock has gained is copied only by `columns: "*"`, or once a column reads it');
    }
    if (withPrivateKeys.length > 0) cli.note([...withPrivateKeys.map(escapeControls), PRIVATE_KEYS_HELP].join("\n"));
    if (!check || drifted.length === 0) return EXIT.done;
    throw new FerryError({
      code: "F0404",
      exit: EXIT.refused,
      message: `the sources have drifted from ${shownPath(path)}: ${escapeControls(drifted.join(", "))}`,
      help: isOnlyAltered
        ? SCHEMA_CHANGES_HELP
        : "run `ferryc discover`, review what it changes, and add the columns and flows that are wanted",
    });
  },
};

function changeLines(
  { entity, change, lost, gained }: Omit<LockChange, "change"> & { readonly change: string },
  paint: Paint,
): readonly string[] {
  return [
    `${change} ${entity}`,
    ...lost.map((line) => paint("red", `  - ${line}`)),
    ...gained.map((line) => paint("green", `  + ${line}`)),
  ];
}
