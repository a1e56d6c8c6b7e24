import { expect, test } from "vitest";
import { newTablesAmong } from "./new-tables.js";

test.each([
  ["log", ["a.log_1", "aba", "log_1", "log_1_old"]],
  ["log*", ["a.log_1", "aba"]],
  ["*.log_*", ["aba", "log", "log_1", "log_1_old"]],
  ["*_*_old", ["a.log_1", "aba", "log", "log_1"]],
  ["ab*ba", ["a.log_1", "aba", "log", "log_1", "log_1_old"]],
  ["*", []],
])("`except: [%s]` leaves %j as new", (pattern, left) => {
  const rule = { connection: "app", known: ["users"], except: [pattern] };
  const tables = ["users", "log", "log_1", "log_1_old", "a.log_1", "aba"];
  expect(newTablesAmong(rule, tables)).toEqual(left.map((name) => `app.${name}`));
});
