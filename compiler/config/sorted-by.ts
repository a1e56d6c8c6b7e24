/** Without these, JavaScript's own order is that of UTF-8. */
const SURROGATE = /[\uD800-\uDFFF]/;

/** Orders text as its UTF-8 bytes, which is the same on every machine. */
export function compareText(a: string, b: string): number {
  if (SURROGATE.test(a) || SURROGATE.test(b)) return Buffer.compare(Buffer.from(a), Buffer.from(b));
  return a < b ? -1 : a > b ? 1 : 0;
}

export function sortedBy<T>(items: Iterable<T>, nameOf: (item: T) => string): T[] {
  return [...items].sort((a, b) => compareText(nameOf(a), nameOf(b)));
}
