// `ferryc test`: runs a plan on a project's fixtures, in the embedded Postgres, and compares the result with the
// reviewed files.
export { checkFixtures } from "./check-fixtures.js";
export { type Difference, differences, readExpected, writeExpected } from "./expected-files.js";
export { caseNames, readCase, type TestCase, TESTS_FOLDER } from "./fixtures.js";
export { planUnderTest } from "./plan-under-test.js";
export { FAILED_CHECKS } from "./result-files.js";
export { runCase, type TestBench } from "./run-case.js";
export { testEntities } from "./test-entities.js";
export { extensionsOf } from "./script-needs.js";
