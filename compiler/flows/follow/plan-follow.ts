import type { FlowFollow, Step } from "../../../runtime/plan/index.js";
import { code, ident, nameList, type Statement } from "../../sql/index.js";
import { namesOf } from "../lower/expressions.js";
import type { FlowFiles } from "../lower/flow-files.js";
import { originOf, SOUGHT } from "../lower/origins.js";
import type { Tables } from "../lower/tables.js";
import {
  emitLetters,
  hasLooseKeys,
  listedRecords,
  listStep,
  originsStep,
  readKeysStep,
  removeSteps,
} from "./driver-steps.js";
import { followIndex, lettersTable, lookupsOf, originIndex, originTables } from "./follow-tables.js";
import { createListed } from "./keys.js";
import { emitLookup, readyLookup } from "./lookup-steps.js";
import { emitMirror, listedRows, VERSIONS } from "./mirror-steps.js";

interface Surroundings {
  readonly files: FlowFiles;
  /** The flow's `load` program. */
  readonly load: readonly Step[];
  /** The tables that any flow follows. */
  readonly followedTables: ReadonlySet<string>;
}

/** Writes a flow's follow.sql, in the order in which a batch runs it. */
export function planFollow(tables: Tables, { files, load, followedTables }: Surroundings): FlowFollow {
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
  const remove = files.addAll(removeSteps(tables));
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
    load: load.filter(({ file, gives }) => file !== files.pathOf("count") && gives !== "filtered"),
    read,
  };
}

/** A target whose own columns are its origin gets an index from the executor, if it has none that serves. */
function indexes(tables: Tables): readonly Statement[] {
  const { driver, joins } = tables.flow;
  if (!driver.followed) return [];
  const [added] = namesOf(originOf(driver));
  const holders = originTables(tables).filter(({ origin }) => origin[0] === added);
  return [
    ...holders.map(({ table, origin }) => originIndex(tables, table, origin, driver.staging.shape === "documents")),
    followIndex(tables, "clash", lettersTable(tables), code`${nameList(["letter"])} WHERE ${ident("clash")}`),
    ...joins.flatMap((join) => {
      const { input } = join;
      const mirror = tables.joined(join).name;
      const ofMirror = input.followed
        ? [originIndex(tables, mirror, namesOf(originOf(input)), input.staging.shape === "documents")]
        : [];
      return [...ofMirror, followIndex(tables, "sought", tables.links(join), nameList([SOUGHT.name]))];
    }),
    ...lookupsOf(tables).flatMap((target) => readyLookup(tables, target)),
  ];
}
