// read_with_firefox.js FILE: prints what the Firefox Profiler's command line finds on each thread.
import { execFileSync, spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { modules } from "./packages.js";

// It keeps a socket there, whose path must be short.
const sessions = mkdtempSync(`${tmpdir()}/sonde-`);
const env = { ...process.env, PROFILER_CLI_NO_SYMBOLICATE: "1", PROFILER_CLI_SESSION_DIR: sessions };
const program = `${modules}/@firefox-devtools/profiler-cli/dist/profiler-cli.js`;
const ask = (...words) =>
    JSON.parse(execFileSync(process.execPath, [program, ...words, "--session", "test", "--json"], { env, stdio: "pipe" }));

// `load` gives its daemon half a second to start, which is too little on a busy machine.
const daemon = spawn(process.execPath, [program, "--daemon", resolve(process.argv[2]), "--session", "test"], { env, stdio: "ignore" });

async function loadedProfile() {
    for (const deadline = Date.now() + 120000; ; ) {
        await sleep(500);
        try {
            return ask("profile", "info", "--all");
        } catch (error) {
            if (daemon.exitCode !== null || Date.now() > deadline) {
                throw error;
            }
        }
    }
}

try {
    for (const { threadHandle, name } of (await loadedProfile()).processes.flatMap((each) => each.threads)) {
        for (const each of ask("thread", "functions", "--thread", threadHandle).functions) {
            console.log(`${name}: ${each.nameWithLibrary} ${each.selfSamples} of ${each.totalSamples} samples`);
        }
        for (const { markerName, count, durationStats, topMarkers } of ask("thread", "markers", "--thread", threadHandle).byType) {
            console.log(`${name}: ${count} ${markerName} ${Math.round(count * durationStats?.avg)} ms, ${topMarkers[0].label}`);
        }
    }
} finally {
    daemon.kill("SIGKILL");
    rmSync(sessions, { recursive: true, maxRetries: 5 });
}
