import type { LoadedPlan } from "../plan/index.js";
import type { RunRecord, StateStore, WorkRecord } from "./state-store.js";

/** State that ends with the process. Of the `earlier` runs it knows only their records. */
export function memoryStore(earlier: readonly RunRecord[] = []): StateStore {
  const runs = new Map(earlier.map((run) => [run.id, run]));
  const plans = new Map<string, LoadedPlan["files"]>();
  const works = new Map<string, Map<string, WorkRecord>>();
  return {
    runs: async () => [...runs.values()],
    async createRun(run, files) {
      runs.set(run.id, run);
      plans.set(run.id, files);
    },
    updateRun: async (run) => void runs.set(run.id, run),
    planFiles: async (run) => plans.get(run) ?? {},
    works: async (run) => [...(works.get(run)?.values() ?? [])],
    async saveWorks(run, saved) {
      const known = works.get(run) ?? new Map<string, WorkRecord>();
      works.set(run, known);
      for (const work of saved) known.set(`${work.flow} ${work.work}`, work);
    },
  };
}
