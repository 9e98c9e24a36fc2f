// use_mcp.js WINE SONDE.EXE NOISY_PROGRAM.EXE STEERED.EXE: the official SDK's client, against `sonde.exe mcp`.
import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { test, after } from "node:test";
import { load } from "./packages.js";

const { Client } = load("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = load("@modelcontextprotocol/sdk/client/stdio.js");
const [wine, sonde, program, poller] = process.argv.slice(2);
const PATIENT = { timeout: 240000 };

const client = new Client({ name: "test", version: "1" });
const protocolErrors = [];
client.onerror = (error) => protocolErrors.push(error);
await client.connect(new StdioClientTransport({ command: wine, args: [sonde, "mcp"], env: process.env }), PATIENT);
mkdirSync("wörk here");
copyFileSync(program, "wörk here/noisy.exe");
after(async () => {
    writeFileSync("wörk here/finish", "");
    await client.close();
});

async function call(name, args, more = {}, options = {}) {
    const result = await client.callTool({ name, arguments: { args, cwd: "wörk here", ...more } }, undefined, { ...PATIENT, ...options });
    return { isError: result.isError, blocks: result.content.map((block) => block.text) };
}

test("the tools are the commands", async () => {
    const { tools } = await client.listTools();
    assert.equal(tools.length, 15);
    for (const { name } of tools) {
        assert.equal((await call(name, ["--help"])).isError, false, name);
    }
});

test("a recorded program's output is bounded text, and the trace can be read", async () => {
    const { isError, blocks } = await call("record", ["-o", "a b.sonde", "-p", "noisy!main", "--", "noisy.exe"]);
    assert.equal(isError, false, blocks.join("\n"));
    assert.match(blocks[0], /not JSON[^]*input is empty[^]*left out[^]*line 19999/);
    assert.match(blocks[1], /left out[^]*a b\.sonde/);
    assert.ok(blocks[0].length < 32000 && blocks[1].length < 8000);
    const answer = await call("sql", ["SELECT calls, 'é \"x\" \\' AS text FROM probes", "a b.sonde", "--json"]);
    assert.deepEqual(JSON.parse(answer.blocks[0]).rows, [{ calls: 1, text: 'é "x" \\' }]);
});

test("mistakes come back with the next step", async () => {
    const wrongView = await call("report", ["tpo", "a b.sonde"]);
    assert.equal(wrongView.isError, true);
    assert.match(wrongView.blocks[0], /did you mean `top`/);
    assert.match((await call("report", "top")).blocks[0], /array of strings/);
    assert.match((await call("help", [], { cwd: "absent" })).blocks[0], /not a folder/);
    await assert.rejects(call("reprot", []), /did you mean `report`/);
});

test("a command that does not end is timed out or cancelled, and pings go on", async () => {
    const endless = (trace) => ["-o", trace, "--sample", "off", "-p", "noisy!main", "--", "noisy.exe", "finish"];
    const late = await call("record", endless("late.sonde"), { timeout_seconds: 2 });
    assert.equal(late.isError, true);
    assert.match(late.blocks.at(-1), /was ended after 2 s/);
    const control = new AbortController();
    const onprogress = () => client.ping().then(() => control.abort("enough"));
    await assert.rejects(call("record", endless("cancelled.sonde"), {}, { signal: control.signal, onprogress }), /enough/);
    assert.match((await call("help", [])).blocks[0], /1\. Sample/);
});

test("probes are added to a running recording, read and removed", async () => {
    const ask = async (name, ...args) => {
        const { isError, blocks } = await call(name, [...args, "--json"]);
        assert.equal(isError, false, blocks.join("\n"));
        return JSON.parse(blocks[0]).rows;
    };
    const started = await call("record", ["-o", "live.sonde", "--background", "--duration", "120s", "--kill", "--sample", "off", "--", poller]);
    assert.equal(started.isError, false, started.blocks.join("\n"));
    assert.equal((await ask("probe", "add", "kernelbase!Sleep { ms=arg0 }", "live.sonde"))[0].status, "active");
    while ((await ask("probe", "list", "live.sonde"))[0].calls === 0);
    assert.deepEqual(await ask("sql", "SELECT DISTINCT fields->>'ms' AS ms FROM calls", "live.sonde"), [{ ms: 2 }]);
    assert.equal((await ask("probe", "remove", "Sleep", "live.sonde"))[0].status, "removed");
    assert.match((await call("probe", ["remove", "Sleep", "live.sonde"])).blocks[0], /has no probe/);
    assert.equal((await call("stop", ["live.sonde"])).isError, false);
});

test("nothing but the protocol was on the stream", () => assert.deepEqual(protocolErrors, []));
