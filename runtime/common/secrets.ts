// Drivers echo connection strings in their errors, so whatever is printed or stored passes through `redact`.

export const MASK = "***";

/** A value as short as `1` or `app` is hidden only as a word of its own, or no message could be read. */
const SHORT = 8;

const URL_PASSWORD = /(?<=:\/\/[^\s:/@]{0,256}:)[^\s"']{1,1024}(?=@)/;

const secrets = new Set<string>();
let pattern: RegExp | undefined;

/** From now on, `redact` hides this value in this thread, and the password inside it if it is a URL. */
export function hideSecret(value: string): void {
  const password = URL_PASSWORD.exec(value)?.[0] ?? /password=([^\s&]+)/.exec(value)?.[1] ?? "";
  const decoded = new URLSearchParams(`p=${password}`).get("p") ?? "";
  for (const secret of [value, password, decoded]) if (secret.trim() !== "") secrets.add(secret);
  pattern = undefined;
}

export function forgetSecrets(): void {
  secrets.clear();
  pattern = undefined;
}

/** Matches every hidden value. */
export function secretPattern(): RegExp {
  pattern ??= new RegExp(
    [...secrets]
      .sort((a, b) => b.length - a.length)
      .map((secret) => {
        const escaped = secret.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
        return secret.length < SHORT ? `(?<!\\w)${escaped}(?!\\w)` : escaped;
      })
      .concat(URL_PASSWORD.source)
      .join("|"),
    "g",
  );
  return pattern;
}

export function redact(text: string): string {
  return text.replace(secretPattern(), MASK);
}

/** `JSON.stringify`, with secrets hidden before they are escaped. */
export function redactedJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, (_, inner: unknown) => (typeof inner === "string" ? redact(inner) : inner), indent);
}
