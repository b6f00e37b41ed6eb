// Builds the package. npm runs this for `npm install FOLDER` and `npm pack`, but installs no tools first.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

// The outer npm's settings would make the inner one install into the user's project, or not at all.
const outer = /^npm_config_(global|global_prefix|prefix|local_prefix|dry_run|json)$/i;
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !outer.test(name)));
// Standard output is for what `npm pack` prints.
const run = (command) => execSync(command, { env, stdio: ["ignore", process.stderr, process.stderr] });

if (!existsSync("node_modules/typescript")) run("npm ci --include=dev --ignore-scripts --loglevel=error");
run("npm run --silent build");
