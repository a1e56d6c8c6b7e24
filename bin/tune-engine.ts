import { setFlagsFromString } from "node:v8";
import { defineNavigator } from "../runtime/common/index.js";

// Most commands end within seconds, and Node 20 spends a third of their CPU on optimising code that is about to finish.
// With this it waits four times as long, which a load's hot loops still reach at once. Later versions lack the flag.
if (process.versions.node.startsWith("20.")) setFlagsFromString("--interrupt-budget=500000");

// Likewise for the embedded Postgres, where optimising the code that only starts it takes half of the start's CPU.
setFlagsFromString("--wasm-tiering-budget=1000000000");

defineNavigator();
