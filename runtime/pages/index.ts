// A plan or a profile as one HTML page with diagrams, and a plan as Mermaid. A page needs no script, font or image, and
// its templates escape every name and value.
export { indexTraits } from "./index-traits.js";
export { planAsMermaid } from "./plan-mermaid.js";
export { planPage } from "./plan-page.js";
export { profilePage } from "./profile-page.js";
