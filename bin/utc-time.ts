/** `2026-05-01 08:00:00 UTC`, from ISO 8601. */
export function utcTime(iso: string): string {
  return `${new Date(iso).toISOString().slice(0, 19).replace("T", " ")} UTC`;
}
