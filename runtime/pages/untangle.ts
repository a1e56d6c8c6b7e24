import { type Diagram, groupedBy, isReference, type Link, type Row } from "./diagram.js";

/** More references than this cross so often that none can be followed. */
const FEW_REFERENCES = 24;
/** A box that so many refer to, as with a table of users, would pull the whole diagram toward it. */
const HUB = 10;
/** As many boxes as fit side by side on the page. */
const MOST_LEVELS = 4;

/**
 * Where references are many, each row names what it refers to, and only some are left as lines, which make small trees.
 * A key's reference is preferred, since that leads to a table's parent, and then one to a box that few refer to.
 */
export function untangle({ boxes, links }: Diagram): Diagram {
  const references = links.filter(isReference);
  if (references.length <= FEW_REFERENCES) return { boxes, links };
  const byId = new Map(boxes.map((box) => [box.id, box]));
  const leaving = groupedBy(references, ({ from }) => from);
  const arriving = groupedBy(references, ({ to }) => to);
  const pull = ({ from, row, to }: Link): number =>
    byId.get(from)!.rows.some(({ name, isKey }) => isKey && name === row) ? 0 : arriving.get(to)!.length;
  const lines = asTrees(references.filter((link) => pull(link) < HUB).sort((a, b) => pull(a) - pull(b)));

  const naming = (id: string, row: Row): Row => {
    const own = (leaving.get(id) ?? []).filter((link) => link.row === row.name);
    if (own.length === 0) return row;
    const note = `→ ${own.map(({ to }) => byId.get(to)!.title).join(", ")}`;
    return { ...row, note, dangles: own.some(({ kind }) => kind === "dangling") };
  };
  return {
    links: [...links.filter((link) => !isReference(link)), ...lines],
    boxes: boxes.map((box) => {
      const count = arriving.get(box.id)?.length ?? 0;
      const hub = count < HUB ? [] : [{ name: "", note: `← ${count} references`, isKey: false }];
      return { ...box, rows: [...box.rows.map((row) => naming(box.id, row)), ...hub] };
    }),
  };
}

/** Takes each link in turn, unless its box has one already, or it would make a cycle or too many levels. */
function asTrees(candidates: readonly Link[]): Link[] {
  const taken = new Map<string, Link>();
  const levelsBelow = new Map<string, number>();
  const upFrom = (id: string): string[] => [id, ...(taken.has(id) ? upFrom(taken.get(id)!.to) : [])];
  for (const link of candidates) {
    const above = upFrom(link.to);
    const levels = 1 + (levelsBelow.get(link.from) ?? 0);
    if (taken.has(link.from) || above.includes(link.from) || above.length + levels > MOST_LEVELS) continue;
    taken.set(link.from, link);
    for (const [nth, id] of above.entries()) levelsBelow.set(id, Math.max(levelsBelow.get(id) ?? 0, levels + nth));
  }
  return [...taken.values()];
}
