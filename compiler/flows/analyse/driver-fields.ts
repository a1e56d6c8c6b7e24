import type { DataType, PathStep, PlanFlow } from "../../../runtime/plan/index.js";
import { sortedBy } from "../../config/index.js";
import { fieldsRead, type Table } from "../../core/typed/index.js";
import { fieldsOf, type Flow } from "../ir/index.js";
import { ofAssertions, ofColumns, ofJoins, ofRecord, ofUnnest, type Placed } from "./expressions.js";

type Names = readonly string[];

/** Which fields of the driver's record a flow reads and which it leaves out, for dead letters to follow. */
export function driverFieldsOf(flow: Flow): PlanFlow["driverFields"] {
  const { driver, targets } = flow;
  // Where in the record the rows of each staging table lie. Joined rows and computed lists are not here.
  const places = new Map<Table, Names>([[driver.staging, []]]);
  const placeOf = (table: Table, path: readonly PathStep[]): Names | undefined =>
    places.get(table)?.concat(path.filter((step) => typeof step === "string"));
  const readBy = (expressions: readonly Placed[]): readonly Names[] =>
    fieldsRead(expressions.map(({ value }) => value)).flatMap(({ source }) => {
      const place = source && source.read !== "key" ? placeOf(source.table, source.path) : undefined;
      return place ? [place] : [];
    });

  let read = [...driver.schema.key.map((name): Names => [name]), ...readBy(ofRecord(flow))];
  const withheld: Names[] = [];
  for (const target of targets) {
    const { staging, listAt } = target.rows;
    const place = listAt && placeOf(listAt.staging, listAt.path);
    if (place) places.set(staging, place);
    // A path that is unnested is not read whole: what counts is what is read of its elements.
    read = read.concat(readBy([...(listAt ? [] : ofUnnest(target)), ...ofJoins(flow, target.rows), ...target.where]));
    for (const name of target.star?.except ?? []) {
      const path = placeOf(staging, [name]);
      if (path) withheld.push(path);
      // An expression does not say where its elements came from, so any field of that name in what is read may be it.
      else if (staging.shape === "elements") withheld.push(...pathsTo(name, driver.staging.type).filter(within(read)));
    }
    read = read.concat(readBy(ofColumns(target)));
  }
  return {
    read: outermost(read.concat(readBy(ofAssertions(flow)))),
    withheld: outermost(withheld),
    naming: namingFields(flow),
  };
}

function namingFields({ driver, targets }: Flow): readonly Names[] | undefined {
  if (driver.schema.key.length > 0) return undefined;
  for (const { config, rows, where, key } of targets) {
    if (config.parent || config.distinct || rows.path.length + where.length > 0) continue;
    const sources = fieldsRead(key.map(({ value }) => value)).flatMap(({ source }) => source ?? []);
    const isOwn = sources.every(({ table, path }) => table === driver.staging && path.length > 0);
    if (sources.length > 0 && isOwn)
      return outermost(sources.map(({ path }) => path.filter((step) => typeof step === "string")));
  }
  return undefined;
}

function within(outer: readonly Names[]): (path: Names) => boolean {
  return (path) => outer.some((one) => one.length < path.length && one.every((step, nth) => step === path[nth]));
}

function pathsTo(name: string, type: DataType): readonly Names[] {
  if (type.kind === "list") return pathsTo(name, type.element);
  return fieldsOf(type).flatMap((field) =>
    field.name === name ? [[name]] : pathsTo(name, field.type).map((path) => [field.name, ...path]),
  );
}

/** In order, without repeats, and without a path that lies within another. */
function outermost(paths: readonly Names[]): readonly Names[] {
  const byText = new Map(paths.map((path) => [JSON.stringify(path), path]));
  const isWithin = (path: Names): boolean =>
    path.some((_, length) => byText.has(JSON.stringify(path.slice(0, length))));
  return sortedBy([...byText], ([text]) => text)
    .map(([, path]) => path)
    .filter((path) => !isWithin(path));
}
