import type { FlowFollow, Step } from "../../../runtime/plan/index.js";
import { code, type Code, ident, nameList, type Statement } from "../../sql/index.js";
import { settleSteps } from "../finish/index.js";
import type { Target } from "../ir/index.js";
import { type FlowFiles, namesOf, originOf, SOUGHT, type Tables } from "../lower/index.js";
import {
  emitLetters,
  hasLooseKeys,
  isTakenBack,
  listedRecords,
  listStep,
  originsStep,
  readKeysStep,
  removeSteps,
} from "./driver-steps.js";
import { followIndex, lettersTable, linkTables, lookupsOf, originIndex, originTables } from "./follow-tables.js";
import { createListed } from "./keys.js";
import { emitLookup, readyLookup } from "./lookup-steps.js";
import { emitMirror, listedRows, VERSIONS } from "./mirror-steps.js";
import { emitReferences, ownKeysStep } from "./reference-steps.js";

interface Surroundings {
  readonly files: FlowFiles;
  /** The flow's `load` program. */
  readonly load: readonly Step[];
  /** The tables that any flow follows. */
  readonly followedTables: ReadonlySet<string>;
  /** The tables that any `on_missing` looks in. */
  readonly referencedTables: ReadonlySet<string>;
  readonly isInCycle: boolean;
}

/** Writes a flow's follow.sql, in the order in which a batch runs it. */
export function planFollow(
  tables: Tables,
  { files, load, followedTables, referencedTables, isInCycle }: Surroundings,
): FlowFollow {
  const { driver, joins, targets } = tables.flow;
  const { followed } = driver;
  const listed = listedRecords(tables);
  const temporary = [
    ...(followed ? [createListed(listed)] : []),
    ...joins.filter(({ input }) => input.followed).map((join) => createListed(listedRows(tables, join))),
    ...(followed && joins.length > 0 ? [VERSIONS] : []),
  ];
  const index = files.addAll([
    { file: "follow", name: "indexes", note: "Once, after the first load.", statements: indexes(tables) },
  ]);
  const stage = files.addAll([
    { file: "follow", name: "changed records", note: "Once for each batch.", statements: temporary },
  ]);
  const mirrors = joins.map((join) => emitMirror(tables, join, files));
  const list = followed ? files.add(listStep(tables)) : undefined;
  const read = targets
    .filter(({ config }) => followedTables.has(config.table))
    .map((target) => ({
      table: target.config.table,
      keys: followed && !target.config.distinct ? files.add(readKeysStep(tables, target)) : undefined,
    }));
  const referenced = targets
    .filter(({ config }) => referencedTables.has(config.table))
    .map((target) => ({ table: target.config.table, keys: files.add(ownKeysStep(tables, target)) }));
  const remove = files.addAll(removeSteps(tables));
  const references = followed ? emitReferences(tables, files) : [];
  const rowsOf = (target: Target): readonly Code[] => (target.config.distinct ? [] : isTakenBack(tables, target));
  const settle = isInCycle ? settleSteps(tables, files, { file: "follow", rowsOf, isFew: followed }) : undefined;
  return {
    driver: list && {
      list,
      hasLooseKeys: hasLooseKeys(driver),
      originTypes: listed.origin.map(({ postgresType }) => postgresType),
      tables: originTables(tables),
      letters: emitLetters(tables, files),
      lookups: lookupsOf(tables).map((target) =>
        emitLookup(tables, target, listed, followedTables.has(target.config.table), files),
      ),
      origins: files.add(originsStep(tables)),
    },
    joins: mirrors,
    index,
    stage,
    remove,
    // Counts are for the report of a run.
    load: load.filter(
      ({ file, gives }) => file !== files.pathOf("count") && gives !== "filtered" && gives !== "tallies",
    ),
    read,
    referenced: referenced.length > 0 ? referenced : undefined,
    references: references.length > 0 ? references : undefined,
    settle,
  };
}

/** A target whose own columns are its origin gets an index from the executor, if it has none that serves. */
function indexes(tables: Tables): readonly Statement[] {
  const { driver, joins } = tables.flow;
  if (!driver.followed) return [];
  const [added = ""] = namesOf(originOf(driver));
  const holders = originTables(tables).filter(({ origin }) => origin[0]?.startsWith(added));
  return [
    ...holders.map(({ table, origin }) => originIndex(tables, table, origin, driver.staging.shape === "documents")),
    followIndex(tables, "clash", lettersTable(tables), code`${nameList(["letter"])} WHERE ${ident("clash")}`),
    ...joins
      .filter(({ input }) => input.followed)
      .map((join) =>
        originIndex(
          tables,
          tables.joined(join).name,
          namesOf(originOf(join.input)),
          join.input.staging.shape === "documents",
        ),
      ),
    ...linkTables(tables).map((links) => followIndex(tables, "sought", links, nameList([SOUGHT.name]))),
    ...lookupsOf(tables).flatMap((target) => readyLookup(tables, target)),
  ];
}
