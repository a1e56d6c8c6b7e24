import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";

// Memory and CPU time come from Linux's `/proc`, and are 0 elsewhere.
const proc = (pid, file) => readFile(`/proc/${pid}/${file}`, "utf8").catch(() => "");

/** The CPU seconds of a process's children that have ended, and with `own`, of the process too. */
async function cpuSeconds(pid, own) {
  const ticks = (await proc(pid, "stat"))
    .replace(/^.*\) /, "")
    .split(" ")
    .slice(own ? 11 : 13, 15);
  return ticks.reduce((sum, part) => sum + Number(part), 0) / 100;
}

/**
 * Runs a command until `until` resolves, and then interrupts it if it has not ended. `until` is given a signal that fires
 * if the command fails, its `pid`, and a promise that it has `ended`.
 */
export async function runUntil([program, ...args], env, until) {
  const child = spawn(program, args, { env, stdio: ["ignore", "ignore", "pipe"] });
  const failed = new AbortController();
  let printed = "";
  child.stderr.on("data", (text) => (printed += text));
  const ended = once(child, "close").then(([exit]) => {
    if (exit !== 0 && !child.killed)
      failed.abort(new Error(`${[program, ...args].join(" ")} exited ${exit}\n${printed}`));
  });
  return until({ signal: failed.signal, pid: child.pid, ended }).finally(async () => {
    child.kill("SIGINT");
    await ended;
    failed.signal.throwIfAborted();
  });
}

/**
 * Times a contender's command to its end, or `until` it has done enough; `stop` then ends what it set going on a server.
 * The peak is of its own process. `servers` are process ids by name.
 */
export async function measure({ command, until = ({ ended }) => ended, stop }, env, servers) {
  const everyone = Object.entries({ command: process.pid, ...servers });
  const spent = () => Promise.all(everyone.map(([, pid]) => cpuSeconds(pid, pid !== process.pid)));
  const before = await spent();
  const started = performance.now();
  let peakMiB = 0;
  const seconds = await runUntil(command, env, async (running) => {
    const sample = async () => {
      const status = await proc(running.pid, "status");
      peakMiB = Math.max(peakMiB, Number(/^VmHWM:\s*(\d+)/m.exec(status)?.[1] ?? 0) / 1024);
    };
    const timer = setInterval(() => void sample(), 100);
    await until(running).finally(() => clearInterval(timer));
    return (performance.now() - started) / 1000;
  });
  await stop?.();
  // A backend's time is Postgres's once it has ended.
  await sleep(200);
  const after = await spent();
  return { seconds, peakMiB, cpu: Object.fromEntries(everyone.map(([name], nth) => [name, after[nth] - before[nth]])) };
}
