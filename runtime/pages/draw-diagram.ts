import type { Point } from "@dagrejs/dagre";
import { templates } from "#generated/templates-report.js";
import { printable } from "../common/index.js";
import { type Box, type Diagram, groupedBy, isReference, type Link } from "./diagram.js";
import { untangle } from "./untangle.js";

/** Laying out takes more than linear time, and nobody would find their way in a larger diagram. */
export const MOST_BOXES = 300;

// In pixels. The text is monospaced, so that its width is known without a browser.
const CHARACTER = 7.3;
const HEAD = 42;
const ROW = 18;
const PADDING = 9;
const MARGIN = 3;
const LOOP = 22;
// In characters.
const WIDEST_BOX = 33;
/** Of a row that does not fit, so much is kept for its note, which may be all that names the table that it refers to. */
const WIDEST_NOTE = 22;
const WIDEST_LABEL = 20;

type Dagre = typeof import("@dagrejs/dagre");

/** HTML with an SVG for each group of linked boxes, the busiest first. It is empty past `MOST_BOXES`. */
export async function drawDiagram(diagram: Diagram): Promise<string> {
  if (diagram.boxes.length === 0 || diagram.boxes.length > MOST_BOXES) return "";
  const { boxes, links } = untangle(diagram);
  const dagre = await import("@dagrejs/dagre");
  const graph = new dagre.Graph();
  for (const { id } of boxes) graph.setNode(id);
  for (const { from, to } of links) graph.setEdge(from, to);
  const characters = Math.min(WIDEST_BOX, Math.max(...boxes.map(charactersOf)));
  const components: string[][] = dagre.graphlib.alg.components(graph);
  const linksInto = (ids: readonly string[]): number => diagram.links.filter(({ to }) => ids.includes(to)).length;
  const groups = components
    .sort((a, b) => linksInto(b) - linksInto(a))
    .map((ids) => ({
      boxes: boxes.filter(({ id }) => ids.includes(id)),
      links: links.filter(({ from }) => ids.includes(from)),
    }));
  return templates["diagram.html"]({
    groups: groups.map((group) => layOut(dagre, group, characters)),
    isUntangled: links.length < diagram.links.length,
  });
}

/** All boxes have one width, so that the gaps between their columns are free for the lines. */
function layOut(dagre: Dagre, { boxes, links }: Diagram, characters: number): object {
  const width = Math.ceil(characters * CHARACTER) + 2 * PADDING;
  const graph = new dagre.Graph({ multigraph: true });
  graph.setGraph({ rankdir: "LR", nodesep: 14, edgesep: 8, ranksep: 64, marginx: MARGIN, marginy: MARGIN });
  for (const box of boxes) graph.setNode(box.id, { width, height: heightOf(box) });
  // A table stands to the right of its source, and of what it refers to.
  const edgeOf = (link: Link): { v: string; w: string; name: string } => ({
    ...(isReference(link) ? { v: link.to, w: link.from } : { v: link.from, w: link.to }),
    name: `link${links.indexOf(link)}`,
  });
  // A flow that is named as its table needs no label, which other lines would cross.
  const hasLabel = (link: Link): boolean =>
    !isReference(link) && !boxes.some(({ id, title }) => id === link.to && title === link.label);
  for (const link of links.filter(({ from, to }) => from !== to)) {
    const label = { width: widthOf(labelOf(link)) * CHARACTER * 0.9, height: ROW, labelpos: "c" };
    graph.setEdge(edgeOf(link), hasLabel(link) ? label : {});
  }
  dagre.layout(graph);

  const cornerOf = (id: string): Point => {
    const { x, y, height } = graph.node(id);
    return { x: Math.round(x - width / 2), y: Math.round(y - height / 2) };
  };
  const linkView = (box: Box, link: Link): object => {
    const [from, to] = [cornerOf(link.from), cornerOf(link.to)];
    const row = box.rows.findIndex(({ name }) => name === link.row);
    const start = { x: from.x + (from.x <= to.x ? width : 0), y: from.y + (row < 0 ? HEAD / 2 : middleOfRow(row)) };
    // References end at the title and flows below it, so that their arrowheads stay apart.
    const end = { x: to.x + (to.x <= from.x ? width : 0), y: to.y + (isReference(link) ? 12 : HEAD / 2) };
    const view = { kind: link.kind, title: printable(link.label), arrow: arrowhead(end, to.x <= from.x ? 1 : -1) };
    if (link.from === link.to) {
      return { ...view, label: false, path: `M${start.x} ${start.y}h${LOOP - 6}V${end.y}H${end.x}` };
    }
    const { points, x, y } = graph.edge(edgeOf(link));
    const between: Point[] = points.slice(1, -1);
    const path = curve(start, isReference(link) ? between.reverse() : between, end, width, hasLabel(link));
    return { ...view, path, label: hasLabel(link) && { text: labelOf(link), x: Math.round(x), y: Math.round(y) } };
  };
  const linksFrom = groupedBy(links, ({ from }) => from);
  const total = Math.ceil(graph.graph().width) + (links.some(({ from, to }) => from === to) ? LOOP : 0);
  // Dagre's height leaves out the lines that pass above or below every box.
  const levels: number[] = graph.edges().flatMap((edge: object) => graph.edge(edge).points.map(({ y }: Point) => y));
  const top = Math.floor(levels.reduce((least, y) => Math.min(least, y - MARGIN), 0));
  const bottom = Math.ceil(levels.reduce((most, y) => Math.max(most, y + MARGIN), graph.graph().height));
  return {
    top,
    width: total,
    // A wide diagram shrinks only as far as it stays legible, and then scrolls.
    leastWidth: Math.round(total * 0.75),
    height: bottom - top,
    boxes: boxes.map((box) => ({
      ...boxView(box, characters, width),
      ...cornerOf(box.id),
      links: (linksFrom.get(box.id) ?? []).map((link) => linkView(box, link)),
    })),
  };
}

function boxView(box: Box, characters: number, width: number): object {
  return {
    id: box.id,
    kind: box.kind,
    width,
    height: heightOf(box),
    left: PADDING,
    right: width - PADDING,
    rule: box.rows.length > 0 && HEAD,
    whole: printable(`${box.title}, ${box.subtitle}`),
    title: fitted(box.title, characters),
    subtitle: fitted(box.subtitle, characters),
    rows: box.rows.map(({ name, note, isKey, hasWarning = false, dangles = false }, position) => {
      const shown = fitted(name, characters - 1 - Math.min(widthOf(note), WIDEST_NOTE));
      const y = middleOfRow(position);
      return { name: shown, note: fitted(note, characters - 1 - widthOf(shown)), isKey, hasWarning, dangles, y };
    }),
  };
}

/** Dagre's points lie by turns in a gap and in a column of boxes. The line crosses a column level, and bends in gaps. */
function curve(start: Point, between: readonly Point[], end: Point, width: number, hasLabel: boolean): string {
  const half = (Math.sign(end.x - start.x) * width) / 2;
  const stops = between.flatMap(({ x, y }, nth) => {
    if (nth % 2 === 1) return [x - half, x + half].map((edge) => ({ x: edge, y }));
    return hasLabel ? [{ x, y }] : [];
  });
  const points = [start, ...stops, { x: end.x - Math.sign(half) * 7, y: end.y }];
  const parts = points.slice(1).map(({ x, y }, nth) => {
    const before = points[nth]!;
    const middle = (before.x + x) / 2;
    return `C${[middle, before.y, middle, y, x, y].map(Math.round).join(" ")}`;
  });
  return `M${start.x} ${start.y}${parts.join("")}`;
}

function arrowhead({ x, y }: Point, side: 1 | -1): string {
  return `M${x} ${y}l${side * 8} -4v8z`;
}

function labelOf({ label }: Link): string {
  return fitted(label, WIDEST_LABEL);
}

function middleOfRow(position: number): number {
  return HEAD + 3 + ROW * position + ROW / 2;
}

function heightOf({ rows }: Box): number {
  return HEAD + (rows.length > 0 ? rows.length * ROW + 6 : 0);
}

function charactersOf({ title, subtitle, rows }: Box): number {
  return Math.max(14, ...[title, subtitle, ...rows.map(({ name, note }) => `${name}  ${note}`)].map(widthOf));
}

const DOUBLE_WIDTH = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}]/gu;

function widthOf(text: string): number {
  return printable(text).replace(DOUBLE_WIDTH, "__").length;
}

/** A long name loses its middle, since names that belong together differ at their ends. */
function fitted(text: string, characters: number): string {
  if (widthOf(text) <= characters) return printable(text);
  const letters = Array.from(printable(text));
  for (let kept = Math.min(characters, letters.length) - 1; kept > 1; kept--) {
    const short = [...letters.slice(0, Math.floor(kept / 2)), "…", ...letters.slice(-Math.ceil(kept / 2))].join("");
    if (widthOf(short) <= characters) return short;
  }
  return "…";
}
