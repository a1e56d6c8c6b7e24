import { EXIT, FerryError } from "../../common/index.js";
import { transaction, withClient } from "../../postgres/index.js";
import { readFollowing } from "../../store/index.js";
import { databaseOf, type RunContext, sinkNames } from "../../work/index.js";

/** For a lock that was refused. If a follower holds it, waiting is no use. */
export async function explainLock(
  context: RunContext,
  flows: readonly { readonly name: string }[],
  error: unknown,
): Promise<never> {
  if (error instanceof FerryError && error.code === "F0607") await refuseFollowed(context, flows);
  throw error;
}

/** Refuses to load these flows while a follower is to keep them up to date. */
export async function refuseFollowed(context: RunContext, flows: readonly { readonly name: string }[]): Promise<void> {
  const { plan } = context.loaded;
  for (const name of sinkNames(context, plan.follow ? plan.flows : flows)) {
    const database = await databaseOf(context, name);
    const following = await withClient(database, (client) =>
      transaction(client, database.schema, () => readFollowing(client, plan.name), { readOnly: true }),
    );
    if (!following) continue;
    throw new FerryError({
      code: "F0617",
      exit: EXIT.refused,
      message: `\`${plan.name}\` is being followed into \`${name}\`, so only its follower may write there`,
      help: following.cutover
        ? "it has switched, and `ferryc cutover` finishes that"
        : "`ferryc follow` goes on, and loads a record again as soon as it is mended; `ferryc run --models` builds the models meanwhile; `ferryc cutover` finishes, and `ferryc follow --abandon` gives up",
    });
  }
}
