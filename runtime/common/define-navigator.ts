/** Node 21 and later define it. Without it, `pg` loads Node's whole HTTP client to find out where it is running. */
export function defineNavigator(): void {
  if (!("navigator" in globalThis)) Object.assign(globalThis, { navigator: { userAgent: "Node.js/20" } });
}
