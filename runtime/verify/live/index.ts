// Verifying a flow while its sources are written and a follower applies the changes. The flow is loaded into temporary
// tables, and each record that has other rows there is a suspect (suspects.ts). Under the flow's lock the suspects are
// then rebuilt and rolled back (second-look.ts). One that would change, though no change to it is queued, is wrong.
export { followingOf, hasFollowing, isAboutFollowing, isPause, refuseUnready } from "./readiness.js";
export { verifyLive } from "./verify-live.js";
