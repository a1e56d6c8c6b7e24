import { suggest } from "../../syntax/diagnostics/index.js";
import { type Period, PERIODS } from "../core/index.js";
import { type FilterTree, isDocument, readFilters } from "./read-filters.js";
import type { Refuse } from "./refusal.js";

export const MAX_LIMIT = 50_000;

const KEYS = ["metrics", "dimensions", "time_grain", "filters", "having", "order_by", "limit", "policy"];
const PAGINATION = ["offset", "cursor"];

export interface Sort {
  readonly field: string;
  readonly descending: boolean;
}

/** A request of the right shape, less whatever was refused. No name in it has been looked up. */
export interface ReadRequest {
  readonly metrics: readonly string[];
  readonly dimensions: readonly string[];
  readonly grain?: Period;
  readonly filters: FilterTree;
  readonly having: FilterTree;
  readonly policy: FilterTree;
  readonly sorts: readonly Sort[];
  readonly limit?: number;
}

/** Takes nothing about the request on trust, since it often comes straight from JSON. */
export function readRequest(written: unknown, refuse: Refuse): ReadRequest {
  const request = isDocument(written) ? written : {};
  for (const key of Object.keys(request).filter((key) => !KEYS.includes(key) && request[key] !== undefined)) {
    if (!PAGINATION.includes(key)) refuse("InvalidRequest", `a request has no \`${key}\``, suggest(key, KEYS));
    else
      refuse(
        "UnsupportedPagination",
        `\`${key}\` is not supported`,
        "order by a dimension, and filter past its last value",
      );
  }
  const metrics = readNames(request.metrics, "metrics", refuse);
  if (metrics.length === 0) refuse("InvalidRequest", "the request names no metric", "list one or more `metrics`");
  const grain = PERIODS.find((period) => period === request.time_grain);
  if (request.time_grain !== undefined && !grain) {
    refuse("InvalidRequest", "the time grain is not a period", `expected one of ${PERIODS.join(", ")}`);
  }
  return {
    metrics,
    dimensions: readNames(request.dimensions, "dimensions", refuse),
    grain,
    filters: readFilters(request.filters, refuse),
    having: readFilters(request.having, refuse),
    policy: readFilters(request.policy, refuse),
    sorts: readList(request.order_by, "order_by", refuse).flatMap((ordering) => readSort(ordering, refuse) ?? []),
    limit: readLimit(request.limit, refuse),
  };
}

function readList(list: unknown, key: string, refuse: Refuse): readonly unknown[] {
  if (Array.isArray(list)) return list;
  if (list !== undefined) refuse("InvalidRequest", `\`${key}\` is a list`);
  return [];
}

function readNames(list: unknown, key: string, refuse: Refuse): readonly string[] {
  const names = new Set<string>();
  for (const name of readList(list, key, refuse)) {
    if (typeof name !== "string") refuse("InvalidRequest", `\`${key}\` is a list of names`);
    else if (names.has(name)) refuse("InvalidRequest", `\`${name}\` is among the ${key} twice`, "name it once");
    else names.add(name);
  }
  return [...names];
}

function readSort(ordering: unknown, refuse: Refuse): Sort | undefined {
  const { field, direction = "asc", nulls, ...others } = isDocument(ordering) ? ordering : {};
  if (typeof field !== "string" || (direction !== "asc" && direction !== "desc") || Object.keys(others).length > 0) {
    refuse("InvalidRequest", "an ordering is a `field` and a `direction`, which is `asc` or `desc`");
    return undefined;
  }
  if (nulls !== undefined && nulls !== (direction === "asc" ? "first" : "last")) {
    const message = `the nulls of \`${field}\` cannot be placed: they come first ascending, and last descending`;
    refuse("UnsupportedSortNulls", message, "leave the placement out, or filter the nulls away");
  }
  return { field, descending: direction === "desc" };
}

function readLimit(limit: unknown, refuse: Refuse): number | undefined {
  if (limit === undefined || (typeof limit === "number" && Number.isInteger(limit) && limit >= 1)) return limit;
  refuse("InvalidRequest", "the limit is a whole number of at least 1");
  return undefined;
}
