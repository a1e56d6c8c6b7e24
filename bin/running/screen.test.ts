import { expect, test } from "vitest";
import { cutToWidth } from "./screen.js";

test("a row is cut by the cells that it takes, and only if it does not fit", () => {
  expect(["orders", "orders!", "注文表", "注文表!"].map((text) => cutToWidth(text, 6))).toEqual([
    "orders",
    "order…",
    "注文表",
    "注文…",
  ]);
});
