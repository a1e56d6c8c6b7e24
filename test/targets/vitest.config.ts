import { defineConfig } from "vitest/config";

// These install the tools that ferryc exports to, which are too large for `npm test`.
export default defineConfig({
  test: {
    include: ["test/targets/**/*.check.ts"],
    globalSetup: ["test/support/global-setup.ts"],
    testTimeout: 600_000,
    hookTimeout: 900_000,
  },
});
