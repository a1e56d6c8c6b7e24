/** A compiled query in parentheses. They have lines of their own, since it may begin or end with a comment. */
export function asSubquery(query: string): string {
  return `(\n${query.replace(/;\s*$/, "")}\n)`;
}
