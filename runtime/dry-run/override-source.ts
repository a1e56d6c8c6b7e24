import type { Source } from "../records/index.js";

/** The source, with these members in place of its own. Its other methods still have the source itself for `this`. */
export function overriding(source: Source, members: Partial<Source>): Source {
  return new Proxy(source, {
    get(_, name) {
      if (Object.hasOwn(members, name)) return Reflect.get(members, name);
      const member: unknown = Reflect.get(source, name);
      return typeof member === "function" ? member.bind(source) : member;
    },
  });
}
