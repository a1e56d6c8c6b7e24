// Every value of the source that a comment quotes passes through here. A flow is committed, and so is seen by people who
// may not see the data. A value is shown only if neither a name on its way nor its own look suggests a secret.
import type { KindProfile } from "../../runtime/plan/index.js";
import { snakeCase } from "./names.js";

const SECRET_NAME =
  /pass(?!enger)|pwd|secret|token|cred(?!it)|auth(?!or(s|_|$))|session|cookie|hash|salt|digest|signature|bcrypt|crypt|private|key(?!word)|setting|config|recovery|phone|birth|(^|_)(pw|pin|otp|totp|mfa|2fa|jwt|nonce|seed|code|answer|ssn|iban|card|cc|cvv|cvc|account_n\w+|env|option|dob)s?(_|$)/;
/** A few small words, a short number or a date. */
const PLAIN_TEXT =
  /^(\p{L}\p{Ll}{0,9}([ /]\p{L}\p{Ll}{0,9})?|[A-Z/]{1,5}|[-?]*|[-$€£]?\d{1,5}([.,]\d{1,4})?|\d{4}-\d\d-\d\d([T ][\d:.+Z-]+)?)$/u;

const LIKE_A_LABEL = /^(?=.{1,24}$)(\p{L}\p{Ll}*|\p{Lu}+)([ _-](\p{L}\p{Ll}*|\p{Lu}+)){0,2}$/u;

function maySaySecret(names: readonly string[]): boolean {
  // In `{name, value}` it is the data that says what the value is.
  return names.some((name) => SECRET_NAME.test(snakeCase(name))) || /^(v|val|value)$/i.test(names.at(-1) ?? "");
}

/** The example of one of a field's kinds, if it may be shown. `names` are all that say what the field holds. */
export function shownExample(names: readonly string[], { kind, example }: KindProfile): string | undefined {
  if (example === undefined || maySaySecret(names)) return undefined;
  if (kind === "string") return PLAIN_TEXT.test(example) ? JSON.stringify(example) : undefined;
  if (kind === "number") return /^-?\d{6}/.test(example) ? undefined : example;
  return kind === "bool" || kind === "date" || kind === "objectid" ? example : undefined;
}

/** Those of a field's words that may be shown. A stray one may be anything that someone typed. */
export function shownWords(names: readonly string[], words: readonly string[]): readonly string[] {
  return maySaySecret(names) ? [] : words.filter((word) => LIKE_A_LABEL.test(word));
}
