import { expect, test } from "vitest";
import { FlowPace } from "./flow-pace.js";

const at = (read, more = {}) => ({
  read,
  rejected: 0,
  partitions: 10,
  partitionsDone: 0,
  estimatedRecords: 100_000,
  ...more,
});

test("the rate and the time left leave out what an earlier attempt did", () => {
  const pace = new FlowPace();
  pace.record(at(50_000), 0);
  expect(pace.outlook(1)).toEqual([]);
  pace.record(at(52_000), 2);
  expect(pace.outlook(2)).toEqual(["1,000/s", "48s left"]);
});

test("the rate follows a change of speed", () => {
  const pace = new FlowPace();
  for (let second = 0; second <= 60; second += 1)
    pace.record(at(second <= 30 ? second * 1000 : 27_000 + second * 100), second);
  expect(pace.outlook(60)).toEqual(["100/s", "11m 10s left"]);
});

test("partitions give the share once the estimate has proved too low", () => {
  const pace = new FlowPace();
  pace.record(at(150_000, { partitionsDone: 6 }), 0);
  expect(pace.share).toBe(0.6);
});
