import { describe, expect, test } from "vitest";
import { compile } from "../../project/library.js";
import { cinemaFiles, compileCinema } from "../../test/support/cinema.js";

const sum = (expr, more = {}) => ({ grain: "ticket", additivity: "additive", agg: "sum", expr, ...more });
const ratio = (numerator, denominator, more = {}) => ({
  additivity: "ratio",
  ratio: { numerator, denominator, ...more },
});
const derived = (expr, inputs, more = {}) => ({ additivity: "non_additive", derived: { expr, inputs }, ...more });
const where = (dimension, op, ...values) => ({ filter: [{ dimension, op, values }] });

/** Adds the metric `extra`. */
const metric = (definition) => (m) => Object.assign(m.metrics, { extra: definition });
/** Adds it, and lists it in a mart. */
const measure =
  (definition, mart = "tickets") =>
  (m) => [metric(definition)(m), m.marts[mart].measures.push("extra")];
const step = (added) => (m) => m.marts.tickets.flatten.push(added);
const rolledUp = (name) => (m) => m.rollups.monthly_seats.measures.push(name);
const all =
  (...edits) =>
  (m) =>
    edits.map((edit) => edit(m));
const wallClock = (m) => m.mappings.tickets.fields.booked_at.transform.pop();
const noBookedRole = (m) => m.marts.tickets.flatten.pop();
const history = (entity) => (m) => Object.assign(m.entities[entity], { scd: "type2" });
const canonical = (entity, field, meaning) => (m) => {
  m.catalog.canonical_fields[`${entity}_${field}`] = { entity, type: "int", ...meaning };
  m.entities[entity].fields[field].canonical = `${entity}_${field}`;
};

// Each edit of the cinema's models gives exactly this refusal, with a message that matches.
const REFUSED = {
  SpecParseError: [
    [/agg/, metric(sum("price", { agg: "mean" }))],
    [/reserve/, (m) => Object.assign(m.metrics, { metric_time: sum("price") })],
    [/exactly one of `window`/, metric(sum("price", { cumulative: { window: "2 days", grain_to_date: "week" } }))],
    [/a window such as/, metric(sum("price", { cumulative: { window: "0 days" } }))],
    [/`eq` takes one value/, metric(sum("price", where("seat", "eq", "a", "b")))],
    [/one boolean/, metric(sum("price", where("seat", "is_null", "yes")))],
    [/must be quoted/, metric(sum("price", where("price", "gt", 1.5)))],
    [/cannot hold `{`/, metric(sum("price", where("seat", "eq", "{{ x }}")))],
    [/like/, metric(sum("price", where("seat", "like", "b%")))],
    [/`eq` or `ne`/, metric(sum("price", { filter: [{ dimension: "seat", op: "gt", column: "guest" }] }))],
    [/no mart `ticket`/, (m) => Object.assign(m.rollups.monthly_seats, { of: "ticket" })],
    [/also called/, (m) => Object.assign(m.rollups, { stock: m.rollups.monthly_seats })],
    [/depends on nothing/, (m) => Object.assign(m.exposures.kiosk_orders, { depends_on: { marts: [] } })],
  ],
  MissingReference: [
    [/template `box`/, metric({ template: "box" })],
    [/canonical field `tip`/, metric(sum("price", { requires: ["tip"] }))],
    [/metric `taking`/, metric(ratio("taking", "tickets_sold"))],
    [/entity `tickets`/, metric(sum("price", { grain: "tickets" }))],
    [/entity `seat`/, (m) => Object.assign(m.marts, { seats: { grain: "seat", base: "seat" } })],
  ],
  CircularDerivation: [[/metric.extra -> metric.extra/, metric(derived("a", { a: { metric: "extra" } }))]],
  ResolutionError: [[/how it adds up/, metric(sum("price", { additivity: undefined }))]],
  TypeCheckError: [
    [/`sum` cannot be taken of string/, measure(sum("seat"))],
    [
      /date, which cannot be divided/,
      all(measure(sum("shown_on", { agg: "max" })), (m) =>
        Object.assign(m.metrics, { odd: ratio("extra", "tickets_sold") }),
      ),
    ],
  ],
  UnitMismatch: [[/currency.*count/, all(canonical("ticket", "id", { unit: "count" }), measure(sum("price + id")))]],
  TaxBasisMismatch: [[/gross.*net/, metric(sum("ticket_price + booking_fee", { requires: ["booking_fee"] }))]],
  CurrencyMismatch: [[/EUR.*USD/, all(canonical("ticket", "id", { currency: "USD" }), measure(sum("price * id")))]],
  GrainMismatch: [[/each `venue`/, all(canonical("venue", "screens"), metric(sum("ticket_price * venue_screens")))]],
  AdditivityViolation: [
    [/stores a metric/, (m) => Object.assign(m.entities.venue.fields, { average_price: { type: "int" } })],
    [/cannot be added over/, metric(sum("price", { additivity: "semi_additive" }))],
    [/picks its rows/, (m) => Object.assign(m.metrics.opening_bags, { agg: "count", expr: "counted_on" })],
  ],
  NonAdditiveWithoutComponents: [[/names no metrics/, metric({ additivity: "non_additive", expr: "price" })]],
  FalseAdditivityClaim: [
    [/`avg` of the parts/, metric(sum("price", { agg: "avg" }))],
    [/`count_distinct` of the parts/, metric(sum("guest", { agg: "count_distinct" }))],
    [/does not count distinct/, metric(sum("guest", { additivity: "distinct_count", agg: "count" }))],
    [/keyed by `counted_on`/, measure(sum("bags", { grain: "popcorn" }), "stock")],
  ],
  InvalidMetricShape: [
    [/needs its operands/, metric({ additivity: "ratio" })],
    [/ratio is not `additive`/, metric({ ...ratio("takings", "tickets_sold"), additivity: "additive" })],
    [/derived metric is not/, metric(derived("a", { a: { metric: "takings" } }, { additivity: "additive" }))],
    [/no rows of its own/, metric(derived("a", { a: { metric: "takings" } }, { cumulative: { window: "2 days" } }))],
    [/no rows of its own/, metric({ additivity: "additive", cumulative: { window: "2 days" } })],
    [/cannot accumulate/, (m) => Object.assign(m.metrics.opening_bags, { cumulative: { window: "2 days" } })],
    [/`b` is not an input/, metric(derived("a + b", { a: { metric: "takings" } }))],
    [/`b` is never read/, metric(derived("a", { a: { metric: "takings" }, b: { metric: "guests" } }))],
    [/its `filter`/, metric({ ...ratio("takings", "tickets_sold"), ...where("seat", "eq", "box") })],
    [/has no `expr`/, measure(sum(undefined))],
  ],
  MetricFilterInvalid: [
    [/no column `row`/, measure(sum("price", where("row", "eq", "a")))],
    [/string, and 1 is not/, measure(sum("price", where("seat", "eq", 1)))],
    [/int, and "1" is not/, measure(sum("price", where("id", "eq", "1")))],
    [/date role/, measure(sum("price", where("business_year", "eq", "2024-01-01")))],
    [/two roles/, (m) => delete m.marts.tickets.flatten[1].role_of],
    [/two roles/, (m) => Object.assign(m.metrics.away_takings.filter[0], { column: "venue_code" })],
  ],
  RatioOperandsDisagree: [[/covers all rows/, metric(ratio("balcony_takings", "tickets_sold"))]],
  UndeclaredRatioRows: [
    [/nothing to `hours_worked`/, metric(ratio("takings", "hours_worked"))],
    [/nothing to `guests`/, metric(ratio("takings", "guests"))],
  ],
  UndeclaredZone: [
    [/date role `booked`/, wallClock],
    [/fixed time/, all(wallClock, noBookedRole, measure(sum("price", where("booked_at", "gt", "2024-01-01"))))],
    [/fixed time/, all(wallClock, noBookedRole, measure(sum("case when booked_at > '2024-01-01' then price end")))],
  ],
  GrainViolation: [
    [/not for each `venue`/, (m) => Object.assign(m.marts.stock, { grain: "venue" })],
    [/each `shift`/, (m) => m.marts.tickets.measures.push("hours_worked")],
    [/declares no grain/, measure(sum("price", { grain: undefined }))],
  ],
  FanoutRisk: [
    [/one_to_many/, step({ via: "venue_shifts", prefix: "shift_" })],
    [/no relationship/, step({ via: "ticket_film", prefix: "film_" })],
    [/starts at `shift`/, step({ via: "shift_venue", prefix: "other_" })],
  ],
  HistoricalFanout: [
    [/the join would match them all/, history("city")],
    [/the mart would count them all/, history("shift")],
    [/keeps no history/, step({ via: "ticket_venue", prefix: "then_", as_of: "shown_on" })],
    [/keeps no history/, (m) => Object.assign(m.marts.stock, { reading: "current" })],
  ],
  MartMissingTimeDimension: [[/no date/, (m) => m.marts.shifts.flatten.pop()]],
  UnprovableRollup: [
    [/distinct_count/, rolledUp("guests")],
    [/non_additive/, rolledUp("balcony_share")],
    [/`filter`/, rolledUp("balcony_takings")],
    [/`cumulative`/, rolledUp("takings_7d")],
    [/does not store/, rolledUp("hours_worked")],
    [/`takings` is not among/, (m) => m.rollups.monthly_seats.measures.shift()],
    [
      /semi_additive/,
      (m) => Object.assign(m.rollups, { bags: { of: "stock", keep: ["venue"], measures: ["closing_bags"] } }),
    ],
    [/no column `row`/, (m) => m.rollups.monthly_seats.keep.push("row")],
    [
      /keeps every column/,
      (m) =>
        Object.assign(m.rollups.monthly_seats, {
          keep: [...compileCinema().models.gold.marts.get("tickets").columns.keys()],
        }),
    ],
  ],
  DanglingExposure: [
    [/no metric `stock`/, (m) => m.exposures.staffing_review.depends_on.metrics.push("stock")],
    [/no mart `takings`/, (m) => m.exposures.kiosk_orders.depends_on.marts.push("takings")],
  ],
  GuardrailError: [
    [
      /nothing builds `film`/,
      (m) => {
        m.entities.film = { grain: "a film", key: ["id"], fields: { id: { type: "int" } } };
        m.marts.films = { grain: "film", base: "film" };
      },
    ],
    [/already has a column `venue_city`/, step({ via: "ticket_counter", prefix: "venue_" })],
    [/already has a column `booked_day`/, step({ date: "shown_on", role: "booked" })],
    [/longer than 63 bytes/, step({ date: "shown_on", role: "r".repeat(60) })],
    [/`seat` is string/, step({ date: "seat", role: "sat" })],
    [/no mapped field `paid_on`/, step({ date: "paid_on", role: "paid" })],
    [/no metric `tips`/, (m) => m.marts.tickets.measures.push("tips")],
    [/nothing supplies `booking_fee`/, (m) => m.marts.tickets.measures.push("fees")],
    [/no column `prise`/, measure(sum("prise"))],
    [/no column `day`/, (m) => Object.assign(m.marts.stock, { partition_by: ["day"] })],
    [/is int and `venue.code` is string/, (m) => Object.assign(m.relationships[2], { via: { hours: "code" } })],
    [
      /go stale/,
      all(history("shift"), (m) => Object.assign(m.marts.shifts, { reading: "current", partition_by: ["venue"] })),
    ],
    [/reports quality/, (m) => Object.assign(m.marts, { data_quality: { grain: "city", base: "city" } })],
    [/built-in/, (m) => Object.assign(m.metrics, { quality_rows_failed: sum("price") })],
    [/table of the mart/, (m) => Object.assign(m.catalog.date_dimension, { name: "mart_stock" })],
  ],
  EmitError: [
    [
      /gives `bags` no date role/,
      (m) => Object.assign(m.metrics.opening_bags, { expr: "1", semi_additive: { over: "bags", rule: "last" } }),
    ],
  ],
};

describe.each(Object.entries(REFUSED))("%s", (code, cases) => {
  test.each(cases)("%s", (message, edit) => {
    const { diagnostics, files } = compile(cinemaFiles(edit));
    expect([...new Set(diagnostics.map((found) => found.code))]).toEqual([code]);
    expect(`${diagnostics[0].path}: ${diagnostics[0].message}`).toMatch(message);
    expect(diagnostics[0].span.file).toMatch(/^models\//);
    if (!["SpecParseError", "CircularDerivation"].includes(code)) expect(diagnostics[0].help).toBeTruthy();
    expect(files.size).toBe(0);
  });
});

describe("a ratio whose rows are declared", () => {
  const rule = (field, quality) => (m) => Object.assign(m.mappings.shifts.fields[field], { quality: [quality] });
  const perHour = metric(ratio("shifts_worked", "hours_worked"));
  const bothFiltered = (filter) => (m) => {
    m.metrics.long_shifts = { ...m.metrics.shifts_worked, ...filter };
    m.metrics.long_hours = { ...m.metrics.hours_worked, ...filter };
    m.metrics.extra = ratio("long_shifts", "long_hours");
  };
  const refused = (edit) => compile(cinemaFiles(edit)).diagnostics.some(({ code }) => code === "UndeclaredRatioRows");

  test.each([
    ["by a word", false, metric(ratio("takings", "guests", { includes_zero_denominator: true }))],
    ["by a range that fails", false, all(perHour, rule("hours", { rule: "range", min: 1, on_fail: "fail" }))],
    ["not by a range that flags", true, all(perHour, rule("hours", { rule: "range", min: 1, on_fail: "flag" }))],
    ["not by a range from 0", true, all(perHour, rule("hours", { rule: "range", min: 0, on_fail: "fail" }))],
    ["by filtering zeros out", false, bothFiltered(where("hours", "gt", 0))],
    ["not by a filter that keeps them", true, bothFiltered(where("hours", "gte", 0))],
  ])("%s", (_name, isRefused, edit) => expect(refused(edit)).toBe(isRefused));

  test.each([
    ["by a key whose column has no null", false, false, []],
    ["not by a key whose column may have one", true, true, []],
    ["not by a key whose chain may give one", true, false, [{ nullif: "0" }, "to_int"]],
  ])("%s", (_name, isRefused, nullable, transform) => {
    const files = cinemaFiles((m) => {
      delete m.entities.shift.fields.id.required;
      if (transform.length > 0) m.mappings.shifts.key.id.transform = transform;
    });
    const lock = JSON.parse(files["sources.lock.yaml"]);
    lock.entities["warehouse.shifts"].fields.id = { type: "int32", nullable };
    const { diagnostics } = compile({ ...files, "sources.lock.yaml": JSON.stringify(lock) });
    expect(diagnostics.some(({ code }) => code === "UndeclaredRatioRows")).toBe(isRefused);
  });
});

test("a template gives what the metric leaves out or leaves empty", () => {
  const { metrics } = compileCinema(metric({ template: "box_office", agg: "max", requires: [] })).models.gold;
  expect(metrics.get("extra")).toMatchObject({
    agg: "max",
    grain: { value: "ticket" },
    requires: [{ value: "ticket_price" }],
  });
});

test("an unreachable metric says what it lacks, through other metrics too", () => {
  const { metrics } = compileCinema(metric(ratio("fees", "tickets_sold"))).models.gold;
  expect(["fees", "extra", "takings"].map((name) => metrics.get(name).missing)).toEqual([
    ["booking_fee"],
    ["booking_fee"],
    [],
  ]);
});
