import type { MappedColumn } from "../../sink/index.js";

type Form = (value: string) => string;

/** For a value and an existing column of different types: one text that both give if nothing was lost. */
const COMMON_FORMS: readonly { readonly from: RegExp; readonly to: RegExp; readonly form: Form }[] = [
  { from: /^(int\d|numeric|float\d)$/, to: /^float\d$/, form: (value) => `${value}::float8` },
  { from: /^(int\d|numeric)$/, to: /^(int\d|numeric)$/, form: (value) => `trim_scale(${value}::numeric)` },
  { from: /^(date|timestamp(tz)?)$/, to: /^(date|timestamp(tz)?)$/, form: (value) => `${value}::timestamptz` },
  { from: /^jsonb?$/, to: /^jsonb?$/, form: (value) => `${value}::jsonb` },
  { from: /./, to: /^bpchar$/, form: (value) => `rtrim(${value}::text)` },
  // Inside an array, these print otherwise than they cast.
  { from: /^(bool|bpchar|inet)$/, to: /^(text|varchar|citext)$/, form: (value) => `${value}::text` },
];

/** The SQL that makes either side of a mapped column into text that is equal only if the values are. */
export function comparableText({ value, column }: MappedColumn, name: string): string {
  const converts = value.declared !== column.declared && value.array === column.array;
  const form = converts && COMMON_FORMS.find(({ from, to }) => from.test(value.name) && to.test(column.name))?.form;
  if (!form) return `${name}::text`;
  if (!column.array) return `(${form(name)})::text`;
  return `CASE WHEN ${name} IS NOT NULL THEN ARRAY(SELECT ${form("element")} FROM unnest(${name}) AS element)::text END`;
}

/** The same for the copy's side, where a null under `if_null: default` stands for the table's default. */
export function expectedText(mapped: MappedColumn, name: string): string {
  const { planned, existing } = mapped;
  const text = comparableText(mapped, name);
  if (!planned.ifNull || existing.constantDefault === null) return text;
  return `coalesce(${text}, ${comparableText(mapped, `((${existing.constantDefault})::${existing.declared})`)})`;
}

/** Whether that default differs each time, so that any stored value may be it. */
export function takesAnyValue({ planned, existing }: MappedColumn): boolean {
  return planned.ifNull !== undefined && existing.hasDefault && existing.constantDefault === null;
}
