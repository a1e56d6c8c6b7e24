import { postgres } from "../../core/dialects/index.js";
import {
  aliased,
  anyOf,
  type Code,
  code,
  generatedName,
  ident,
  printQuery,
  select,
  type Sql,
  sql,
  subquery,
  tableAt,
  unionAll,
} from "../../sql/index.js";
import { lowerExpression } from "../resolve/expressions/index.js";
import { aggregateSql, clauseSql, type ColumnSql } from "../lower/gold/index.js";
import { cumulativePart } from "./cumulative-part.js";
import { type Reading, readingsOf, type Term } from "./expand-metric.js";
import { type Output, type Part, plainPart, semiAdditivePart } from "./parts.js";
import { QueryDraft } from "./query-draft.js";
import type { Question } from "./resolve-request.js";

/** Aggregates each mart apart, lines the results up by their groups, and only then divides and derives. */
export function answerSql(question: Question, prefix: string | undefined): Sql {
  const draft = new QueryDraft(question, prefix);
  const outputs = new Map<string, Output>();
  const outputOf = (reading: Reading): Output => {
    const key = JSON.stringify([reading.metric.name, reading.offsets]);
    const wanted = reading.offsets.length > 0 ? `${reading.metric.name}_earlier` : reading.metric.name;
    const output = outputs.get(key) ?? { reading, name: draft.newColumn(wanted) };
    outputs.set(key, output);
    return output;
  };
  const terms = [...question.metrics, ...question.onlyTested];
  const measures = combine(partsOf([...new Set(terms.flatMap(readingsOf).map(outputOf))], draft), draft);

  const columns = [
    ...question.dimensions.map(({ name, column }) => ({ name, type: column.type, value: ident(column.name) })),
    ...terms.map((term) => ({ name: term.metric.name, type: term.type, value: metricSql(term, outputOf) })),
  ].map((column) => ({ ...column, alias: ident(generatedName(column.name)) }));
  const answer = columns.every(({ alias, value }) => alias === value)
    ? measures
    : draft.add(
        "answer",
        select({ columns: columns.map(({ value, alias }) => aliased(value, alias)), from: tableAt(measures) }),
      );

  const sorts = question.sorts.flatMap(({ field, descending }) =>
    columns
      .filter(({ name }) => name === field)
      .map(
        ({ alias, type }) =>
          code`${postgres.ordered(alias, type)} ${descending ? sql`DESC NULLS LAST` : sql`NULLS FIRST`}`,
      ),
  );
  // The calendar has periods in which nothing happened, and they are no part of the answer.
  const anyValue = anyOf(columns.slice(question.dimensions.length).map(({ alias }) => sql`${alias} IS NOT NULL`));
  const valueOf: ColumnSql = (metric) => {
    const column = columns.find(({ name }) => name === metric);
    if (!column) throw new Error(`${metric} is tested, but was not planned`);
    return { sql: column.alias, type: column.type };
  };
  const having = question.having.map((clause) => clauseSql(clause, valueOf, postgres));
  return printQuery(
    select({
      with: draft.named,
      columns: columns.slice(0, columns.length - question.onlyTested.length).map(({ alias }) => alias),
      from: tableAt(answer),
      where: question.axis ? [anyValue, ...having] : having,
      orderBy: sorts,
      limit: question.limit,
    }),
  );
}

function partsOf(outputs: readonly Output[], draft: QueryDraft): readonly Part[] {
  const parts: Part[] = [];
  const scans = new Map<string, [Output, ...Output[]]>();
  for (const output of outputs) {
    const { metric, measure, mart, offsets } = output.reading;
    const scan = JSON.stringify([mart.name, offsets]);
    if (metric.cumulative) {
      parts.push(cumulativePart(output, metric.cumulative, draft));
    } else if (metric.semiAdditive && measure.overDay) {
      parts.push(semiAdditivePart(output, metric.semiAdditive, measure.overDay, draft));
    } else if (scans.has(scan)) {
      scans.get(scan)?.push(output);
    } else {
      scans.set(scan, [output]);
    }
  }
  return [...parts, ...[...scans.values()].map((shared) => plainPart(shared, draft))];
}

/**
 * Grouping the parts' rows together is a full join in which NULL matches NULL. Postgres would run that join itself by
 * comparing every pair of rows. A part has at most one row in a group, so `max` only picks its value.
 */
function combine(parts: readonly Part[], draft: QueryDraft): Sql {
  const [only] = parts;
  if (only && parts.length === 1) return only.name;
  const outputs = parts.flatMap((part) => part.outputs);
  const padded = parts.map((part) => {
    const values = outputs.map((output) =>
      part.outputs.includes(output) ? output.name : aliased(postgres.cast(sql`NULL`, output.reading.type), output.name),
    );
    return select({ columns: [...draft.dimensions, ...values], from: tableAt(part.name) });
  });
  const values = outputs.map(({ name, reading }) => aliased(aggregateSql("max", name, reading.type, postgres), name));
  const from = subquery(unionAll(padded), "parts");
  return draft.add("combined", select({ columns: [...draft.dimensions, ...values], from, groupBy: draft.dimensions }));
}

/** A quotient or a mean has as many places as Postgres chose, so the zeros at its end say nothing. */
function metricSql(term: Term, outputOf: (reading: Reading) => Output): Code {
  const value = termSql(term, outputOf);
  return term.type.kind === "decimal" && !term.type.digits ? code`trim_scale(${value})` : value;
}

function termSql(term: Term, outputOf: (reading: Reading) => Output): Code {
  switch (term.kind) {
    case "reading":
      return outputOf(term).name;
    case "ratio":
      return postgres.divide(termSql(term.numerator, outputOf), termSql(term.denominator, outputOf));
    case "formula":
      return lowerExpression(term.expression, postgres, (alias) => {
        const input = term.inputs.get(alias);
        if (!input) throw new Error(`${term.metric.name} was planned without its input ${alias}`);
        return termSql(input, outputOf);
      });
  }
}
