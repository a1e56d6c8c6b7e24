import { createHash } from "node:crypto";

/** Random choices that are the same for the same seed, on any machine. */
export function createDice(seed) {
  let rolls = 0;
  /** A whole number from 1 to `most`. */
  const roll = (most) => 1 + (createHash("sha256").update(`${seed} ${rolls++}`).digest().readUInt32LE() % most);
  const pick = (list) => list[roll(list.length) - 1];
  return {
    roll,
    pick,
    oneIn: (times) => roll(times) === 1,
    /** A list of none to `most` things, each from `make`. */
    some: (most, make) => Array.from({ length: roll(most + 1) - 1 }, () => make()),
    shuffled: (list) =>
      list
        .map((each) => ({ each, place: roll(2 ** 30) }))
        .sort((a, b) => a.place - b.place)
        .map(({ each }) => each),
  };
}
