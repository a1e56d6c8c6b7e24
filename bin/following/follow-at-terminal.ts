import type { FollowOptions } from "../../runtime/follow/index.js";
import type { LoadedPlan } from "../../runtime/plan/index.js";
import type { Cli } from "../cli.js";
import type { LocationOptions } from "../location-flags.js";
import { askYesOrNo, canAsk } from "../running/ask-yes-or-no.js";
import { attend } from "../running/attend.js";
import { type FollowDisplay, showFollowing } from "./follow-display.js";

const SLOT_REMAINS =
  "a Postgres source may be keeping its log for ferryc's slot, which fills its disk: " +
  "continue with `ferryc follow`, or drop the slot with `ferryc follow --abandon`";

/** Does a follower's or a cutover's work at the terminal: shows how it goes, and stops it on a signal. */
export async function followAtTerminal<T extends { readonly notices: readonly string[] } | void>(
  cli: Cli,
  { plan }: LoadedPlan,
  options: LocationOptions,
  work: (how: Required<Pick<FollowOptions, "onEvent">> & FollowOptions, display: FollowDisplay) => Promise<T>,
): Promise<T> {
  const display = showFollowing(cli, plan.name, options);
  const noticed = new Set<string>();
  const onEvent: FollowDisplay["onEvent"] = (event) => {
    if (event.kind === "notice") noticed.add(event.message);
    display.onEvent(event);
  };
  const notify = (message: string): void => onEvent({ kind: "notice", message });
  const confirm = canAsk(cli) ? (question: string) => display.aside(() => askYesOrNo(question)) : undefined;
  // Work that ends says itself what the source still keeps. It cannot if the process leaves first.
  const onLeaving = (): void => {
    display.stop();
    if (plan.follow?.publications.length) notify(SLOT_REMAINS);
  };
  process.once("exit", onLeaving);
  try {
    const attendance = { options, notify, afterLeaving: "give the same command again" };
    const result = await attend(cli, attendance, (signal) =>
      work({ workDir: cli.workDir, signal, onEvent, confirm }, display),
    );
    for (const message of result?.notices ?? []) if (!noticed.has(message)) notify(message);
    return result;
  } finally {
    process.off("exit", onLeaving);
    display.stop();
  }
}
