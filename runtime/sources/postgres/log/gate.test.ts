import { expect, test } from "vitest";
import { hiddenFrom } from "./gate.js";

test("a snapshot hides the transactions that it lists or that are too new for it", () => {
  expect(hiddenFrom("10:15:10,12", [9, 10, 11, 12, 14, 15, 16])).toEqual([10, 12, 15, 16]);
  expect(hiddenFrom("15:15:", [14, 15])).toEqual([15]);
});

test("ids are compared across the point where their 32 bits wrap around", () => {
  const wrap = 2 ** 32;
  const ids = [wrap - 3, wrap - 2, 3, 4, 5];
  expect(hiddenFrom(`${3 * wrap - 2}:${3 * wrap + 5}:${3 * wrap - 2},${3 * wrap + 3}`, ids)).toEqual([wrap - 2, 3, 5]);
  expect(hiddenFrom(`${wrap - 2}:${wrap - 2}:`, ids)).toEqual([wrap - 2, 3, 4, 5]);
});
