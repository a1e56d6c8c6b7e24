import { REJECTED } from "../../compiler/core/functions/function-spec.js";
import { FUNCTION_GROUPS, worksOn } from "../../compiler/core/functions/function-table.js";
import { UTF8 } from "../../compiler/core/types/index.js";
import { checkExpression, lowerExpression } from "../../compiler/models/resolve/expressions/index.js";
import { oneLine } from "../../compiler/sql/code.js";
import { parse } from "./expressions.js";

/** A result without what engines write differently. */
export function plainResult(text) {
  if (text === null) return null;
  if (/^-?\d*\.\d+$/.test(text)) return text.replace(/^(-?)\./, "$10.").replace(/\.?0*$/, "");
  return { t: "true", f: "false" }[text] ?? text;
}

/** A model's expression as SQL that gives its text, or undefined if models refuse it. `columns` has each name's type and SQL. */
export function modelSql(text, dialect, columns = {}) {
  const { typed } = checkExpression(parse(text).expr, (name) => columns[name]?.type);
  const value = typed && lowerExpression(typed, dialect, (name) => columns[name].sql);
  return value && oneLine(dialect.cast(value, UTF8));
}

/**
 * Runs, as a model's, the examples of each function that the table says works on the dialect. `query` gives rows of
 * text. It leaves out what only a flow can say, and lists as `untried` any function that is then left with no example.
 */
export async function runModelExamples(dialect, query) {
  const [expected, results, untried] = [{}, {}, []];
  for (const [name, spec] of Object.values(FUNCTION_GROUPS).flatMap(Object.entries)) {
    if (!worksOn(spec, dialect.name)) continue;
    const texts = Object.keys(spec.examples).filter(
      (text) => spec.examples[text] !== REJECTED && modelSql(text, dialect),
    );
    if (texts.length === 0) untried.push(name);
    const [row] = await query(`SELECT ${[...texts.map((text) => modelSql(text, dialect)), "1"].join(", ")}`);
    texts.forEach((text, at) => {
      [expected[text], results[text]] = [plainResult(spec.examples[text]), plainResult(row[at])];
    });
  }
  return { expected, results, untried };
}
