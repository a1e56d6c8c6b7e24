/** Boxes and the links between them, before they have places. Every text is the user's, and is escaped when drawn. */
export interface Diagram {
  readonly boxes: readonly Box[];
  readonly links: readonly Link[];
}

export interface Box {
  /** Made by ferryc, and never of a name. It is the anchor of what the page says about the box. */
  readonly id: string;
  /** `elsewhere` is a table that the diagram only refers to. */
  readonly kind: "source" | "table" | "elsewhere";
  readonly title: string;
  readonly subtitle: string;
  readonly rows: readonly Row[];
}

/** A column or a field. */
export interface Row {
  readonly name: string;
  readonly note: string;
  readonly isKey: boolean;
  readonly hasWarning?: boolean;
  /** Its note names what it refers to, and some of its values are not there. */
  readonly dangles?: boolean;
}

export interface Link {
  readonly kind: "flow" | "join" | "reference" | "dangling";
  /** Ids of boxes. The arrow points at `to`. */
  readonly from: string;
  readonly to: string;
  /** The row of `from` at which it starts. */
  readonly row?: string;
  readonly label: string;
}

export function isReference({ kind }: Link): boolean {
  return kind === "reference" || kind === "dangling";
}

/** A diagram with more boxes than this shows only the rows that tie them together. */
export const FEW_BOXES = 14;

/** Keeps each box's keys and references, and as many other rows as bring it to `most`. Warnings are kept first. */
export function withFewerRows({ boxes, links }: Diagram, most: number): Diagram {
  const starts = new Set(links.map(({ from, row }) => `${from} ${row}`));
  return {
    links,
    boxes: boxes.map((box) => {
      const kept = new Set(box.rows.filter(({ name, isKey }) => isKey || starts.has(`${box.id} ${name}`)));
      for (const row of [...box.rows.filter(({ hasWarning }) => hasWarning), ...box.rows]) {
        if (kept.size < most) kept.add(row);
      }
      const left = box.rows.length - kept.size;
      if (left === 0 || (left === 1 && most > 0)) return box;
      const more = most > 0 ? [{ name: "", note: `and ${left} more`, isKey: false }] : [];
      return { ...box, rows: [...box.rows.filter((row) => kept.has(row)), ...more] };
    }),
  };
}

export function groupedBy<T>(items: readonly T[], keyOf: (item: T) => string): ReadonlyMap<string, readonly T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return groups;
}
