// What a follower does to a sink after the first load: it readies the targets for changes, guards them while it applies
// those, and in the end finishes them or gives them up.
export { abandonSink } from "./abandon-sink.js";
export { finishFollowing, validateForeignKeys } from "./finish-following.js";
export { refuseUnguarded, suspendAgain } from "./guard.js";
export { readyToFollow } from "./ready-to-follow.js";
