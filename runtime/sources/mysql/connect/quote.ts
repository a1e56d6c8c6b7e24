export function quoteName(name: string): string {
  return `\`${name.replaceAll("`", "``")}\``;
}

/** In hex, which means the same in every SQL mode. Like any literal, it takes the collation of what it is compared with. */
export function quoteText(text: string | Buffer): string {
  return `_utf8mb4 ${quoteBytes(Buffer.from(text))}`;
}

export function quoteBytes(bytes: Buffer): string {
  return `X'${bytes.toString("hex")}'`;
}
