// Migrating a source that stays in use. A follower (follower.ts) loads the flows while it captures changes, and then
// applies them until a cutover (cutover.ts) has proved the targets right and handed them over. Both keep all that they
// know on the sink, so either may be killed at any point, and they may be two processes or one.
export { abandonPlan, type Abandoned } from "./abandon.js";
export { cutOverPlan, type CutoverRequest } from "./cutover.js";
export { followPlan } from "./follower.js";
export type { FollowRequest } from "./plan-start.js";
export type { FollowOptions } from "./session.js";
