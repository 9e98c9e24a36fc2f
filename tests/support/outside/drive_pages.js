// drive_pages.js CHROMIUM: uses the pages that test_export_readers.c left in this folder as a person would.
// With SONDE_SCREENSHOTS set to a folder, it leaves pictures there.
import assert from "node:assert/strict";
import { test, after } from "node:test";
import { pathToFileURL } from "node:url";
import { load } from "./packages.js";

const HOSTILE_FUNCTION = "parse<a;b></script><img src=x onerror=alert(1)>]]>&\\x1b[31m\\n=cmd";
const HOSTILE_VALUE = "=cmd|</script><script>alert(1)</script>;\\x1b[31m<!--";

const browser = await load("playwright-core").chromium.launch({
    executablePath: process.argv[2],
    args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
        "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"],
});
after(() => browser.close());

function testPage(name, file, use) {
    test(name, async () => {
        const page = await browser.newPage({ viewport: { width: 1280, height: 720 }, offline: true });
        const url = pathToFileURL(file).href;
        const surprises = [];
        page.setDefaultTimeout(120000);
        page.on("pageerror", (error) => surprises.push(error));
        page.on("dialog", (dialog) => surprises.push(dialog.message()) && dialog.dismiss());
        page.on("request", (request) => request.url() === url || surprises.push(request.url()));
        await page.goto(url);
        await use(page);
        if (process.env.SONDE_SCREENSHOTS) {
            await page.screenshot({ path: `${process.env.SONDE_SCREENSHOTS}/${name}.png` });
        }
        assert.deepEqual(surprises, []);
        assert.equal(await page.locator("img, parsererror").count(), 0);
        await page.close();
    });
}

const frame = (page, name) => page.locator(".frame", { hasText: name }).first();
const titles = (page) => page.locator(".frame title").allTextContents();
const widthOf = async (page, name) => Number(await frame(page, name).locator("rect").getAttribute("width"));
const text = (page, id) => page.locator(`#${id}`).textContent();

async function zoomAndSearch(page) {
    const whole = await widthOf(page, "all:");
    assert.match(await text(page, "status"), /^all: 1\.11 s \(100\.0%\)/);
    assert.ok(Math.abs((await widthOf(page, "!physics:")) / whole - 600 / 1110) < 0.01);
    await frame(page, "!load_asset:").click();
    assert.equal(await widthOf(page, "!load_asset:"), whole);
    assert.equal(await frame(page, "!physics:").count(), 0);
    assert.equal(await page.locator(".frame text").last().textContent(), HOSTILE_FUNCTION);
    await page.keyboard.press("Escape");
    await page.keyboard.press("/");
    await page.keyboard.type("UPDATE|physics|render");
    assert.equal(await page.locator(".match").count(), 3);
    assert.equal(await text(page, "matched"), "81.1% matched, 900 ms");
}

testPage("svg zooms and searches", "game.svg", zoomAndSearch);
testPage("html zooms and searches", "game.html", zoomAndSearch);

test("svg is a picture without its script", async () => {
    const page = await browser.newPage({ javaScriptEnabled: false });
    await page.goto(pathToFileURL("game.svg").href);
    assert.ok((await titles(page)).includes(`game.exe!${HOSTILE_FUNCTION}: 10.0 ms (0.9%)`));
    assert.match(await page.locator(".warning").first().textContent(), /7 events were lost/);
    await page.close();
});

testPage("html narrows to a call from the list", "game.html", async (page) => {
    assert.match(await text(page, "facts"), /game\.exe <\/script>.*1,110 samples/);
    assert.match(await text(page, "warnings"), /7 events were lost/);
    await page.locator("#calls tr").first().click();
    assert.equal(await text(page, "chosen"), "Call 51: frame(number=50), 39.0 ms at 500 ms");
    const shown = (await titles(page)).join("\n");
    assert.match(shown, /^all: 39\.0 ms/);
    assert.match(shown, /\[waiting: UserRequest\]: 20\.0 ms/);
    assert.match(shown, /physics: 6\.00 ms/);
    assert.doesNotMatch(shown, /decode/);
    assert.equal(await text(page, "basis"), "Estimated from 19 samples");
    const inside = await page.evaluate(() => {
        const samples = { time: [10], weight: [29], count: [1], node: [0] };
        const thread = { samples, waits: { start: [0], duration: [9], node: [0] } };
        const { cpu, waiting } = timeWithin({ cpu: [0] }, { from: 8, to: 11, thread });
        return [cpu[0], waiting[0]];
    });
    assert.deepEqual(inside, [2, 1]);
    await page.click("#cpu");
    assert.match(await text(page, "status"), /^all: 19\.0 ms/);
    await page.click("#both");
    await page.fill("#filter", "script");
    assert.equal(await page.locator("#calls td").last().textContent(), `load_asset path=${HOSTILE_VALUE}, id=18446744073709551615`);
});

testPage("html narrows by the timeline", "game.html", async (page) => {
    const box = await page.locator("#tracks").boundingBox();
    const xOf = (ms) => box.x + 190 + ((box.width - 190) * ms) / 1106;
    const secondLane = box.y + 22 + 16 + 18 + 9;
    await page.mouse.click(xOf(534), secondLane);
    assert.ok((await text(page, "chosen")).includes(`load_asset(path=${HOSTILE_VALUE}`));
    assert.match(await text(page, "status"), /^all: 10\.0 ms/);
    await page.mouse.move(xOf(750), box.y + 10);
    await page.mouse.down();
    await page.mouse.move(xOf(950), box.y + 10);
    await page.mouse.up();
    assert.match(await text(page, "chosen"), /on every thread/);
    assert.match(await text(page, "status"), /^all: 1(79|80|81) ms/);
    await page.mouse.move(xOf(534), secondLane);
    await page.mouse.wheel(0, -1200);
    await page.waitForFunction(([x, y]) => {
        document.getElementById("tracks").dispatchEvent(new PointerEvent("pointermove", { clientX: x, clientY: y }));
        return document.getElementById("tip").textContent.includes("load_asset");
    }, [xOf(534) + 80, secondLane]);
    await page.click("#reset");
    assert.equal(await text(page, "chosen"), "The whole trace");
});

testPage("differential svg colours what changed", "diff.svg", async (page) => {
    const colour = async (name) => Buffer.from((await frame(page, name).locator("rect").getAttribute("fill")).slice(1), "hex");
    const [grown, shrunk, same] = [await colour("grown:"), await colour("shrunk:"), await colour("same:")];
    assert.ok(grown[0] > grown[2] + 30 && shrunk[2] > shrunk[0] + 30 && Math.abs(same[0] - same[2]) < 10);
    assert.match(await frame(page, "grown:").locator("title").textContent(), /400 ms before, 800 ms after \(\+100\.0%\)/);
    assert.equal(await frame(page, "gone:").count(), 0);
    await page.click("#side");
    assert.equal(await frame(page, "gone:").count(), 1);
});

testPage("html keeps a big trace small enough to use", "big.html", async (page) => {
    assert.match(await text(page, "status"), /^all: 40\.0 s/);
    assert.match(await text(page, "warnings"), /small frames/);
    assert.match(await text(page, "functions"), /^3\.\d\d s8\.\d%step/);
    assert.ok((await page.locator(".frame").count()) < 13000);
    await page.locator("#calls tr").first().click();
    assert.match(await text(page, "chosen"), /^Call 20000: job\(\), 5\.00 ms/);
    await page.click("#reset");
});
