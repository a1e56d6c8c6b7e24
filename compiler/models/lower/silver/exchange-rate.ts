import type { Value } from "../../../core/dialects/index.js";
import { DECIMAL, UTF8 } from "../../../core/types/index.js";
import { caseOf, type Code, code, parenthesized, select, type Sql, sql, tableAt } from "../../../sql/index.js";
import type { FxRates } from "../../read/index.js";
import type { QueryContext } from "../index.js";

export interface Exchange {
  /** Neither may be a name that the table of rates has too. */
  readonly from: Code;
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
  const when = code`max(${dialect.cast(column(fx.from), UTF8)}) || ' from ' || ${dialect.cast(sql`max(${column(fx.validFrom)})`, UTF8)}`;
  const overlap = dialect.raise(`${subject}: two rates to ${to} are in force at once, for `, when, DECIMAL);
  const found = dialect.cast(sql`max(${column(fx.rate)})`, DECIMAL);
  const rate = parenthesized(
    select({
      columns: [caseOf([{ when: sql`count(*) > 1`, result: overlap }], { otherwise: found })],
      from: tableAt(context.ref({ layer: "silver", name: fx.relation }), "rates"),
      where: [
        code`${column(fx.from)} = ${from}`,
        sql`${column(fx.to)} = ${dialect.string(to)}`,
        code`${column(fx.validFrom)} <= ${anchor.sql}`,
        code`(${anchor.sql} < ${column(fx.validTo)} OR ${column(fx.validTo)} IS NULL)`,
      ],
    }),
  );
  const shown = (text: Code): Code => code`COALESCE(${text}, 'null')`;
  const at = shown(dialect.toText(anchor.sql, anchor.type));
  return { rate, sought: code`${shown(from)} || ${dialect.string(` to ${to} at `)} || ${at}` };
}

export interface ExchangeRate {
  /** The one rate in force at the anchor. With none it is null, and two stop the query. */
  readonly rate: Code;
  /** Text such as `USD to EUR at 2025-06-01`. */
  readonly sought: Code;
}
