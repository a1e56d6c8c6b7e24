import { stringify } from "yaml";

// Their values are short, since a Postgres row holds 8,160 bytes.
const KINDS = [
  { type: "text", value: "chr(65 + n % 26) || n % 90", expression: (name) => `lower(trim(${name}))` },
  { type: "int", value: "n", expression: (name) => name },
  { type: "text", value: "chr(97 + n % 26)", expression: (name) => name },
  { type: "text", value: "(n % 2)::text", expression: (name) => `int(${name}) > 0` },
];

/** A table of 1,500 columns beside one of 150, with as many rows. Ten times the columns should take ten times the CPU. */
export function columns(stage, scaled) {
  const records = scaled(20_000);
  const fields = (count) =>
    Array.from({ length: count }, (_, nth) => ({ name: `c${nth}`, ...KINDS[nth % KINDS.length] }));
  const create = (count) => `
    CREATE TABLE answers_${count} (id int PRIMARY KEY, ${fields(count)
      .map(({ name, type }) => `${name} ${type}`)
      .join()});
    INSERT INTO answers_${count}
    SELECT n, ${fields(count)
      .map(({ value }) => value)
      .join()} FROM generate_series(1, ${records}) AS n`;
  stage.fillApp([1500, 150].map(create).join(";"));
  const contender = (count) => {
    const mapped = fields(count).map(({ name, expression }) => [name, expression(name)]);
    const to = { answers: { key: ["id"], columns: { id: "id", ...Object.fromEntries(mapped) } } };
    const flows = [{ name: "answers", from: `app.answers_${count}`, sink: "warehouse", to }];
    return { command: stage.project(`columns-${count}`, { "flows/answers.yaml": stringify({ flows }) })("run") };
  };
  return { records, contenders: { ferryc: contender(1500), "150 columns": { ...contender(150), otherRows: true } } };
}
