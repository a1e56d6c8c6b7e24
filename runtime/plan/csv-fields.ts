import type { CsvLayout } from "./data-type.js";
import { snakeCase } from "./snake-case.js";

const MOST_NAME_BYTES = 57;
const SYSTEM_COLUMNS = ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];

/** The name of each field that is read, with its position in a row. `Zip Code` is `zip_code`. */
export function fieldPositions({ headers, names = [] }: CsvLayout): Map<string, number> {
  const wanted = headers.map((header, position) =>
    header === null ? undefined : names[position] || nameFor(header, position),
  );
  const [positions, own] = [new Map<string, number>(), new Set(wanted)];
  for (const [position, first] of wanted.entries()) {
    if (first === undefined) continue;
    const isTaken = (name: string): boolean =>
      positions.has(name) || (name === first ? !names[position] && names.includes(name) : own.has(name));
    let name = first;
    for (let nth = 2; isTaken(name); nth += 1) name = `${first}_${nth}`;
    positions.set(name, position);
  }
  return positions;
}

function nameFor(header: string, position: number): string {
  const whole = snakeCase(header.normalize("NFC")) || `column_${position + 1}`;
  const characters = Array.from(whole).slice(0, MOST_NAME_BYTES);
  while (Buffer.byteLength(characters.join("")) > MOST_NAME_BYTES) characters.pop();
  const name = characters.join("");
  return SYSTEM_COLUMNS.includes(name) ? `${name}_` : name;
}

/**
 * A new layout in which each header keeps the name that it had. Otherwise `Price $` and `Price €`, which are `price` and
 * `price_2`, would exchange their names with their places.
 */
export function withNamesKept(found: CsvLayout, earlier: CsvLayout): CsvLayout {
  const unclaimed = [...fieldPositions(earlier)];
  const kept = found.headers.map((header) => {
    const at = header ? unclaimed.findIndex(([, position]) => earlier.headers[position] === header) : -1;
    return at < 0 ? "" : unclaimed.splice(at, 1)[0]![0];
  });
  const usual = fieldPositions(found);
  const isUsual = kept.every((name, position) => name === "" || usual.get(name) === position);
  if (isUsual) return found;
  for (const [name, position] of fieldPositions({ ...found, names: kept })) kept[position] = name;
  return { ...found, names: kept };
}
