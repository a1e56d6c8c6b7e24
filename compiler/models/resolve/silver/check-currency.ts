import type { DataType } from "../../../../runtime/plan/index.js";
import { isTime } from "../../../core/types/index.js";
import type { Located } from "../../../syntax/diagnostics/index.js";
import { type ChainMapping, located, type MappingDocument } from "../../read/index.js";
import type { Field } from "./entity.js";
import type { Resolver } from "./resolver.js";

/** Follows an amount's currency from `currency_in`, through each `convert`, to its canonical field's. */
export function checkCurrency(
  mapped: ChainMapping,
  mapping: MappingDocument,
  fields: ReadonlyMap<string, Field>,
  resolver: Resolver,
): void {
  const converts = mapped.transform.filter(({ name, args }) => name === "convert" && args.length === 3);
  const [first] = converts;
  const { currencyIn } = mapped;
  if (first && !resolver.documents.catalog?.fxRates) {
    resolver.refuse(
      "UnsupportedByTarget",
      first,
      "there are no rates to convert with",
      "describe their table under the catalog's `fx_rates`",
    );
  }
  if (!currencyIn) {
    const help = "add `currency_in: <code>`, or `currency_in: {column: <field>}`";
    if (first)
      resolver.refuse("ResolutionError", first, "nothing says what currency the source's amounts are in", help);
    return;
  }

  const checkSibling = (name: Located<string>, role: string, fits: (type: DataType) => boolean): void => {
    const [sibling, type] = [mapping.fields.find((other) => other.name === name.value), fields.get(name.value)?.type];
    const isSimple = sibling?.kind === "chain" && !sibling.transform.some((step) => step.name === "convert");
    if (isSimple && type && fits(type)) return;
    const message = `\`${name.value}\` must be ${role} field that this mapping reads from one path`;
    resolver.refuse("ResolutionError", name, message, "map it with `from:`, and with no `convert` of its own");
  };

  let held = "code" in currencyIn.value ? currencyIn.value.code : currencyIn.value.column;
  if ("column" in currencyIn.value) checkSibling(located(currencyIn, held), "a string", (type) => type.kind === "utf8");
  for (const [from, to, anchor] of converts.map(({ args }) => args)) {
    if (!from || !to || !anchor) continue;
    if (from.text !== held)
      resolver.refuse("ResolutionError", from, `the amount is in \`${held}\` here, and not in \`${from.text}\``);
    if (!/^[A-Z]{3}$/.test(to.text))
      resolver.refuse("ResolutionError", to, `\`${to.text}\` is not a currency code such as \`EUR\``);
    checkSibling(located(anchor, anchor.text), "a date or timestamp", isTime);
    held = to.text;
  }
  const wanted = fields.get(mapped.name)?.currency;
  if (wanted !== undefined && wanted !== held) {
    const message = `the amount ends in \`${held}\`, and its canonical field is in \`${wanted}\``;
    resolver.refuse(
      "ResolutionError",
      converts.at(-1) ?? currencyIn,
      message,
      `add \`{convert: [${held}, ${wanted}, <a date field>]}\``,
    );
  }
}
