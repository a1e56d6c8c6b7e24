// One pass over a source, for `profile` and `init`. Each field has a tally of what it holds. Whatever needs every value,
// as duplicates and references do, is worked out afterwards from a log of the values, which spills to a temporary file.

export { type ProfiledSource, type ProfileOptions, profileSources } from "./profile-sources.js";
export { shownValue } from "./wording.js";
