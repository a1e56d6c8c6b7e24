import { expect, test } from "vitest";
import { workersFor } from "./distance.js";

const server = (roundTripMs, spareConnections = 90) => ({ roundTripMs, spareConnections });

test.each([
  ["no server that tells", [], 2],
  ["near servers", [server(0.1), server(9)], 2],
  ["one distant server", [server(0.1), server(30)], 4],
  ["a distant server with room for one more", [server(30, 12)], 3],
  ["a distant server, beside one that is full", [server(30), server(0.1, 0)], 2],
])("the workers of two cores, with %s", (_, reaches, workers) => {
  expect(workersFor(reaches, 2)).toBe(workers);
});
