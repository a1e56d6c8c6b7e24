import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["{bin,project,compiler,runtime,test}/**/*.test.ts"],
    globalSetup: ["test/support/global-setup.ts"],
    // Most tests wait for a server or a child process, so one at a time would leave cores idle.
    maxWorkers: availableParallelism() + 1,
    // Starting a process and loading the drivers for each file takes as long as many of the files do.
    isolate: false,
    // As bin/tune-engine.ts does for the command line, since tests start the embedded Postgres too.
    execArgv: ["--wasm-tiering-budget=1000000000"],
    setupFiles: ["test/support/reset-modules.ts"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
