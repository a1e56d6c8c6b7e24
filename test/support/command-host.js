// A process that carries out one command line after another. `warm-commands.ts` starts it.
import { once } from "node:events";
import { main } from "../../dist/main.js";

process.on("message", (command) => void carryOut(command));

async function carryOut({ args, cwd, env, endMark }) {
  process.chdir(cwd);
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);

  // A command has ended when a process of its own would: once it has left nothing running.
  process.channel.unref();
  let exit;
  void main(args).then((code) => (exit = code));
  await once(process, "beforeExit");
  if (exit === undefined) process.exit(13);

  process.removeAllListeners("uncaughtException");
  process.exitCode = undefined;
  process.channel.ref();
  for (const stream of [process.stdout, process.stderr]) stream.write(`${endMark}${String(exit)}\n`);
}
