export interface Remembered<Key, Result> {
  (key: Key): Result;
  /** Frees the results so far. */
  forget(): void;
}

/** A pure function of a readonly object, which computes its result once for each and keeps it as long as the object lives. */
export function remembered<Key extends object, Result extends object>(
  compute: (key: Key) => Result,
): Remembered<Key, Result> {
  let results = new WeakMap<Key, Result>();
  const resultOf = (key: Key): Result => {
    let result = results.get(key);
    if (!result) results.set(key, (result = compute(key)));
    return result;
  };
  resultOf.forget = (): void => {
    results = new WeakMap();
  };
  return resultOf;
}
