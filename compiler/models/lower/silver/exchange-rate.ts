import { DECIMAL, UTF8 } from "../../../core/types/index.js";
import { type Sql, sql } from "../../../sql/index.js";
import { caseOf, select, subquery } from "../../core/index.js";
import type { FxRates } from "../../read/index.js";
import type { ExchangeRate, Value } from "../../values/index.js";
import type { QueryContext } from "../index.js";

export interface Exchange {
  /** Neither may be a name that the table of rates has too. */
  readonly from: Sql;
  readonly anchor: Value;
  readonly to: string;
  readonly subject: string;
}

export function exchangeRate(
  fx: FxRates,
  { from, to, anchor, subject }: Exchange,
  context: QueryContext,
): ExchangeRate {
  const { dialect } = context;
  const column = (name: string): Sql => sql`rates.${dialect.ident(name)}`;
  const when = sql`max(${dialect.cast(column(fx.from), UTF8)}) || ' from ' || ${dialect.cast(sql`max(${column(fx.validFrom)})`, UTF8)}`;
  const overlap = dialect.raise(`${subject}: two rates to ${to} are in force at once, for `, when, DECIMAL);
  const rate = subquery(
    select({
      columns: [caseOf([[sql`count(*) > 1`, overlap]], dialect.cast(sql`max(${column(fx.rate)})`, DECIMAL))],
      from: [sql`${context.ref({ layer: "silver", name: fx.relation })} AS rates`],
      where: [
        sql`${column(fx.from)} = ${from}`,
        sql`${column(fx.to)} = ${dialect.string(to)}`,
        sql`${column(fx.validFrom)} <= ${anchor.sql}`,
        sql`(${anchor.sql} < ${column(fx.validTo)} OR ${column(fx.validTo)} IS NULL)`,
      ],
    }),
  );
  const shown = (text: Sql): Sql => sql`COALESCE(${text}, 'null')`;
  const at = shown(dialect.toText(anchor.sql, anchor.type));
  return { rate, sought: sql`${shown(from)} || ${dialect.string(` to ${to} at `)} || ${at}` };
}
