// Loading ferryc's code takes several times as long as most commands of a test do, so processes are used again.
import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { join } from "node:path";

const COMMANDS_FOR_EACH_HOST = 60;

// Test files share a process but not their modules.
const idleHosts = (globalThis.ferrycIdleHosts ??= new Set());

/** Whether a command needs nothing that is settled as a process starts, and changes nothing that lasts until it ends. */
export function canRunWarm(args, env) {
  const differs = (name) => /^(NODE_|TZ$|LANG$|LC_)/.test(name) && env[name] !== process.env[name];
  return !process.env.FERRYC_TEST_COLD && !args.includes("--connector") && !Object.keys(env).some(differs);
}

function startHost() {
  const child = fork(join(import.meta.dirname, "command-host.js"), {
    execArgv: [],
    stdio: ["ignore", "pipe", "pipe", "ipc"],
  });
  const host = { child, commands: 0 };
  child.on("exit", () => idleHosts.delete(host));
  return host;
}

/** Carries out a command line, and gives what `launch` gives when it has finished. */
export async function runWarm(args, { cwd, env }) {
  const [host = startHost()] = idleHosts;
  idleHosts.delete(host);
  const { child } = host;
  const endMark = randomUUID();
  const ending = new RegExp(`${endMark}(\\d+)\n`, "g");
  const printed = { stdout: "", stderr: "", output: "" };

  const ended = await new Promise((resolve) => {
    child.once("close", (exit, signal) => resolve({ exit, signal }));
    for (const stream of ["stdout", "stderr"]) {
      child[stream].setEncoding("utf8").on("data", (text) => {
        printed[stream] += text;
        printed.output += text;
        const [first, second] = printed.output.matchAll(ending);
        if (second) resolve({ exit: Number(first[1]), signal: null });
      });
    }
    const set = Object.entries(env).filter(([, value]) => value !== undefined);
    child.send({ args, cwd, env: Object.fromEntries(set), endMark });
  });

  child.removeAllListeners("close");
  for (const stream of [child.stdout, child.stderr]) stream.removeAllListeners("data");
  host.commands += 1;
  if (child.connected && host.commands < COMMANDS_FOR_EACH_HOST) idleHosts.add(host);
  else child.kill("SIGKILL");
  const [stdout, stderr, output] = Object.values(printed).map((text) => text.replace(ending, ""));
  return { ...ended, stdout, stderr, output };
}
