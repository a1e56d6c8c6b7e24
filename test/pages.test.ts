import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { hideSecret } from "../runtime/common/index.js";
import { drawDiagram } from "../runtime/pages/draw-diagram.js";
import { profilePage } from "../runtime/pages/index.js";
import { renderHtml } from "../runtime/report/render-html.js";
import { NO_COUNTS } from "../runtime/results/index.js";
import { createProject } from "./support/project.js";

const HOSTILE = `</svg><script>"'&|\`%%fa:fa-x`;
const hex = (digit) => ({ $oid: digit.repeat(24) });
const lines = (...records) => records.map((record) => JSON.stringify(record)).join("\n");

const library = () =>
  createProject({
    "exports/readers.json": lines({ _id: hex("a"), [HOSTILE]: HOSTILE, greeting: "open-sesame-42" }),
    "exports/loans.json": lines(
      { _id: 1, reader: hex("a"), books: ["x"], due: 3 },
      { _id: 2, reader: hex("b"), books: [], due: HOSTILE },
    ),
    "ferry/connections.yaml":
      "connections: [{name: desk, type: file, path: ../exports}, {name: warehouse, type: pglite, path: db}]",
    "ferry/flows/all.yaml": `
flows:
  - name: readers
    from: desk.readers
    sink: warehouse
    to:
      Readers: {key: [id], columns: {id: _id, sponsor: _id}}
  - name: loans
    from: desk.loans
    sink: warehouse
    to:
      loans:
        key: [id]
        columns:
          id: _id
          ${JSON.stringify(HOSTILE)}: {expr: reader, references: Readers}
          remark: "'<script>'"
      loan_books: {parent: loans, unnest: books, key: [loan, line], columns: {loan: $parent.id, line: $index}}
`,
    "ferry/sql/after/keys.sql": `-- ALTER TABLE loans ADD FOREIGN KEY (id) REFERENCES loans;
ALTER TABLE ONLY public."Readers"
    ADD CONSTRAINT sponsored FOREIGN KEY (Sponsor) REFERENCES public."Readers"(id);`,
  });

function expectSelfContained(html) {
  expect(html).toContain("default-src 'none'");
  expect(html).not.toMatch(/<script|src=|url\(|href="[^#]|NaN/);
  const ids = Array.from(html.matchAll(/ id="(\w+)"/g), ([, id]) => id);
  const targets = Array.from(html.matchAll(/href="#(\w*)"/g), ([, id]) => id);
  expect(new Set(ids).size).toBe(ids.length);
  expect(targets.filter((id) => !ids.includes(id))).toEqual([]);
}

const count = (text, part) => text.split(part).length - 1;

test("a plan is drawn with its flows and references, a script's too, and names stay text", async () => {
  const project = library();
  project.write({ "plan.html": "an earlier page" });
  const { exit, output, stdout } = await project.ferryc("plan --out plan.html --format mermaid");
  expect(exit, output).toBe(0);
  expect(stdout).toMatchInlineSnapshot(`
    "flowchart LR
      subgraph c0["desk"]
        s0(["loans"])
        s1(["readers"])
      end
      subgraph c1["warehouse"]
        t0["loans<br>key: id"]
        t1["loan_books<br>key: loan, line"]
        t2["Readers<br>key: id"]
      end
      s0 ==>|"loans"| t0
      s0 ==>|"each of books"| t1
      s1 ==>|"readers"| t2
      t0 -.->|"#60;/svg#62;#60;script#62;#34;'#38;#124;#96;#37;#37;fa#58;fa-x"| t2
      t1 -.->|"loan"| t0
      t2 -.->|"sponsor"| t2
    "
  `);
  const html = project.read("plan.html");
  expectSelfContained(html);
  expect([count(html, '"link flow"'), count(html, '"link reference"')]).toEqual([3, 3]);
  if (process.platform !== "win32") expect(statSync(project.path("plan.html")).mode & 0o777).toBe(0o600);
  expect(await project.ferryc("plan --out ferry/flows/all.yaml")).toMatchObject({ exit: 2 });
});

test("a profile's page has the findings, then the diagram, then the fields, and no secret", async () => {
  const project = library();
  const { stdout } = await project.ferryc("profile --from exports --out pages/profile.html --format json");
  const html = project.read("pages/profile.html");
  expectSelfContained(html);
  expect(html).toMatch(/1 of 2 values dangles.*"link dangling".*id="fields".*&lt;script&gt;/s);
  expect(html).toContain("sesame");
  hideSecret("open-sesame-42");
  expect(await profilePage(JSON.parse(stdout))).not.toContain("sesame");
});

test("many references are all named and drawn as small trees, and too many boxes are not drawn", async () => {
  const rows = ["id", "next", "owner"].map((name) => ({ name, note: "", isKey: name === "id" }));
  const ring = (length) => {
    const boxes = Array.from({ length }, (_, n) => ({
      id: `t${n}`,
      kind: "table",
      title: `t${n}`,
      subtitle: "",
      rows,
    }));
    const links = boxes.flatMap(({ id }, n) => [
      { kind: "reference", from: id, to: `t${(n + 1) % length}`, row: "next", label: "" },
      { kind: "reference", from: id, to: "t0", row: "owner", label: "" },
    ]);
    return { boxes, links };
  };
  const html = await drawDiagram(ring(40));
  expect(["<rect", "→ t", "<svg", '"link ', "← 41 references"].map((part) => count(html, part))).toEqual([
    40, 80, 10, 30, 1,
  ]);
  expect(await drawDiagram(ring(301))).toBe("");
});

test("a run's report opens with all its flows, those in trouble first", () => {
  const flow = (name, rejected) => ({
    name,
    source: "desk.loans",
    sink: "warehouse",
    strategy: { name: "TxnWithState", reason: "" },
    status: "done",
    partitions: { total: 1, done: 1, failed: 0 },
    counts: { ...NO_COUNTS, read: 1200, written: 1200 - rejected, rejected },
    rejections: [],
  });
  const html = renderHtml({
    name: "library",
    run: "1",
    configHash: "",
    command: "run",
    outcome: "check_failed",
    exit: 7,
    startedAt: "2026-01-01T00:00:00Z",
    seconds: 1,
    flows: [flow("clean", 0), flow("dirty", 3), flow("short", 0)],
    checks: [{ kind: "count", flow: "short", name: "loans", status: "failed", message: "" }],
    problems: [],
    notices: [],
  });
  expectSelfContained(html);
  const table = html.slice(html.indexOf("<table>"), html.indexOf("</table>"));
  expect(table.replace(/(<[^>]+>|\s)+/g, " ")).toContain(
    "dirty done 1,200 1,197 0 3 0 short done 1,200 1,200 0 0 1 clean done 1,200 1,200 0 0 0",
  );
});
