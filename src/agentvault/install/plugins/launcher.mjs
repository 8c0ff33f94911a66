// Runs the extension's hook. If Agent Vault is not installed, it says nothing, in any shell.
import { spawnSync } from "node:child_process";

spawnSync("agentvault", process.argv.slice(2), { stdio: "inherit", windowsHide: true });
