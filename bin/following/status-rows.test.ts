import { expect, test } from "vitest";
import { hideSecret } from "../../runtime/common/index.js";
import { stateChanges } from "./state-changes.js";
import { headline, statusRows } from "./status-rows.js";

const flow = (name, more = {}) => ({ name, state: "following", queued: 0, rereading: false, deadLetters: 0, ...more });
const paused = (name, message) => flow(name, { state: "paused", problem: { code: "F0404", message, help: "mend it" } });
const status = (flows, more = {}) => ({
  phase: "following",
  running: true,
  lagSeconds: 2,
  sources: [{ connection: "app", capturedSecondsAgo: 1, retainedBytes: 18 * 2 ** 20 }],
  flows,
  ...more,
});
const texts = (...args) => statusRows(...args).map(({ text }) => text);
const crowd = Array.from({ length: 200 }, (_, n) => flow(`f${n}`));

test("a status has the totals, each source and each flow", () => {
  const shop = status([
    flow("orders", { queued: 1212, oldestSeconds: 2, deadLetters: 3 }),
    flow("audit", { state: "waiting" }),
  ]);
  expect([headline("shop", shop), ...texts(shop)]).toEqual([
    "shop: following; lag 2.0s; 1,212 queued; 3 dead letters",
    "app     captured to 1.0s ago; the slot holds 18 MB",
    "orders  following  1,212 queued, oldest 2.0s; 3 dead letters",
    "audit   waiting    reloaded at cutover; 0 queued",
  ]);
});

test("a load shows how far it is", () => {
  const flows = ["a", "b", "c"].map((name) => flow(name, { state: "loading" }));
  const copying = status(flows, { phase: "copying", lagSeconds: undefined, sources: [] });
  const load = { bars: new Map([["b", "40%"]]), ended: new Set(["a"]) };
  expect([headline("shop", copying, load), ...texts(copying, 9, load)]).toEqual([
    "shop: copying; 1 of 3 flows loaded; 0 queued; 0 dead letters",
    "a  loaded     0 queued",
    "b  loading    40%; 0 queued",
    "c  loading    0 queued",
  ]);
});

test("a crowded screen keeps the flows that need attention, the most pressing first", () => {
  const crowded = status([
    ...crowd,
    flow("busy", { queued: 1, oldestSeconds: 0.1 }),
    flow("bad", { deadLetters: 1 }),
    flow("late", { queued: 9, oldestSeconds: 60 }),
    paused("gone", "dropped"),
  ]);
  expect(texts(crowded, 5).slice(1)).toEqual([
    "gone  paused     dropped; 0 queued",
    "late  following  9 queued, oldest 1m 00s",
    "bad   following  0 queued; 1 dead letter",
    "… and 201 more flows",
  ]);
  expect([0, 1, 2, 20, 205].map((height) => texts(crowded, height).length)).toEqual([0, 1, 2, 6, 205]);
});

test("the reason for a pause can neither steer the terminal nor show a secret", () => {
  hideSecret("open\tsesame");
  expect(texts(status([paused("orders", "\x1b[2J\nopen\tsesame")]))[1]).toBe(
    "orders  paused     \\u001b[2J\\n***; 0 queued",
  );
});

test("flows that come into the same state share a line", () => {
  const before = status([...crowd, paused("gone", "dropped")]);
  expect(stateChanges(undefined, before)).toEqual(["f0, f1, f2, f3, f4 and 195 more: following", "gone: paused"]);
  expect(stateChanges(before, status([...crowd, flow("gone")]))).toEqual(["gone: following"]);
});
