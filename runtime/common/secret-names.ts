const SECRET_NAME =
  /pass(word|wd|phrase|code)|pwd|secret|token|credential|salt|(api|private|access)_?key|(^|_)(pass|pw|pins?|otp|cvv|cvc)(_|$)/;

/** Whether a name on the way to a field says that it holds secrets. No profile, error or report shows its values. */
export function holdsSecrets(path: readonly (string | object)[]): boolean {
  return path.some(
    (step) => typeof step === "string" && SECRET_NAME.test(step.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, "_").toLowerCase()),
  );
}
