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

function testPage(name, file, use, options = {}) {
    test(name, async () => {
        const page = await browser.newPage({ viewport: { width: 1280, height: 720 }, offline: true, ...options });
        const url = pathToFileURL(file).href;
        const surprises = [];
        page.setDefaultTimeout(120000);
        page.on("pageerror", (error) => surprises.push(error));
        page.on("dialog", (dialog) => surprises.push(dialog.message()) && dialog.dismiss());
        page.on("request", (request) => request.url() === url || surprises.push(request.url()));
        await page.goto(url);
        await use(page);
        if (process.env.SONDE_SCREENSHOTS) {
            await page.screenshot({ path: `${process.env.SONDE_SCREENSHOTS}/${name}.png`, fullPage: file.endsWith(".html") });
        }
        assert.deepEqual(surprises, []);
        assert.equal(await page.locator("img, parsererror").count(), 0);
        await page.close();
    });
}

const frame = (page, name) => page.locator(".frame", { hasText: name }).first();
const titles = (page) => page.locator(".frame title").allTextContents();
const widthOf = async (page, name) => Number(await frame(page, name).locator("rect").getAttribute("width"));

/** The status line describes the frame under the pointer, if there is one, so the pointer is put aside first. */
async function text(page, id) {
    if (id === "status") {
        await page.mouse.move(1, 1);
    }
    return page.locator(`#${id}`).textContent();
}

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
    await page.locator("#tracks").scrollIntoViewIfNeeded();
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

const rows = (page, id) => page.locator(`#${id} tr td:last-child`).allTextContents();
const row = (page, id, name) => page.locator(`#${id} tr`, { has: page.getByText(name, { exact: true }) }).first();

/** The place of a time on the timeline, `y` pixels below its top, while it shows `from` to `to` ms. */
async function spot(page, ms, y, to = 1106, from = 0) {
    await page.locator("#tracks").scrollIntoViewIfNeeded();
    const box = await page.locator("#tracks").boundingBox();
    const gutter = Math.min(190, Math.round(0.28 * box.width));
    return [box.x + gutter + ((box.width - gutter) * (ms - from)) / (to - from), box.y + y];
}

async function drag(page, from, to) {
    await page.mouse.move(...(await spot(page, from, 10)));
    await page.mouse.down();
    await page.mouse.move(...(await spot(page, to, 10)));
    await page.mouse.up();
}

/** Those of the elements that are empty, cut off, outside the window or on top of another. */
const misplaced = (page, selector) => page.locator(selector).evaluateAll((all) => {
    const shown = all.filter((element) => element.checkVisibility() && element.textContent + element.placeholder !== "undefined");
    const boxes = shown.map((element) => element.getBoundingClientRect());
    const overlap = (a, b) => a !== b && a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1;
    const isOutside = (box) => box.width < 10 || box.left < 0 || box.right > innerWidth;
    const overlaps = (element, box) => element.localName !== "td" && boxes.some((other, i) => shown[i].localName !== "td" && overlap(box, other));
    return shown.filter((element, i) => element.scrollWidth > element.clientWidth + 1 || isOutside(boxes[i]) || overlaps(element, boxes[i]))
        .map((element) => element.outerHTML);
});

for (const width of [500, 960, 1280]) {
    const testAtWidth = (name, file, use) => testPage(`${name} at ${width}`, file, use, { viewport: { width, height: 720 } });

    testAtWidth("svg wraps its header", "game.svg", async (page) => {
        assert.deepEqual(await misplaced(page, "#header :is(.heading, .subtitle, .warning, button, input)"), []);
        const [header, root] = [await page.locator("#header").boundingBox(), await frame(page, "all:").boundingBox()];
        assert.ok(header.height > 60 && header.y + header.height <= root.y + 1);
        assert.equal(await page.locator("text.heading").isVisible(), false);
    });

    testAtWidth("html cuts nothing off", "game.html", async (page) => {
        await page.fill("#filter", "load_asset");
        await page.locator("#calls tr").first().click();
        assert.deepEqual(await misplaced(page, "h1, h2, td, button, input, .bar .hint"), []);
        assert.ok((await page.locator("#chosen").boundingBox()).width >= 260);
    });

    testAtWidth("html takes names literally", "game.html", async (page) => {
        await page.click("#both");
        await row(page, "functions", "[waiting: UserRequest]").click();
        assert.equal(await text(page, "matched"), "31.9% matched, 520 ms");
        await page.fill("#search", "[waiting: userrequest]");
        assert.equal(await text(page, "matched"), "31.9% matched, 520 ms");
    });

    testAtWidth("html matches a picked name whole, and brings matches into view", "pipeline.html", async (page) => {
        await row(page, "functions", "Add").click();
        assert.equal(await text(page, "matched"), "15.0% matched, 300 ms");
        await frame(page, "!AddTicks:").click();
        await page.fill("#search", "needle");
        const [match, panel] = [await page.locator(".match").boundingBox(), await page.locator("#flame").boundingBox()];
        assert.ok(match.width >= 6 && match.y >= panel.y && match.y + match.height <= Math.min(panel.y + panel.height, 720) + 1);
        await page.fill("#search", "");
        assert.match(await text(page, "status"), /AddTicks: 700 ms/);
    });

    testAtWidth("html narrows its lists to a range and a zoom", "game.html", async (page) => {
        assert.equal((await rows(page, "calls")).at(-1), "3 more: click to show 100 of them");
        await page.locator("#calls .more").click();
        assert.equal((await rows(page, "calls")).length, 103);
        await drag(page, 105, 195);
        assert.deepEqual((await rows(page, "calls")).map((call) => call.match(/^frame number=1\d$/) !== null), Array(10).fill(true));
        await page.click("#reset");
        await frame(page, "!frame:").click();
        assert.deepEqual((await rows(page, "functions")).slice(0, 2), ["physics", "render"]);
        assert.doesNotMatch(await text(page, "functions"), /decode/);
        await page.fill("#search", "physics");
        assert.equal(await text(page, "matched"), "65.9% of the zoomed frame matched, 600 ms");
    });

    testAtWidth("html fits a range on a double click", "game.html", async (page) => {
        await drag(page, 400, 700);
        const range = await text(page, "chosen");
        await page.mouse.dblclick(...(await spot(page, 450, 22 + 16 + 9)));
        assert.equal(await text(page, "chosen"), range);
        await page.mouse.click(...(await spot(page, 534, 22 + 16 + 18 + 9, 700, 400)));
        assert.match(await text(page, "chosen"), /load_asset/);
    });

    testAtWidth("html starts again, and shows a chosen call whole", "game.html", async (page) => {
        for (const reset of [() => page.click("#reset"), () => page.keyboard.press("Escape")]) {
            await frame(page, "!physics:").click();
            await page.locator("#calls tr").first().click();
            assert.match(await text(page, "status"), /^all: 39\.0 ms/);
            await page.fill("#filter", "frame");
            await page.fill("#search", "render");
            await page.locator("#calls tr").nth(80).click();
            await reset();
            assert.deepEqual([await page.inputValue("#filter"), await page.inputValue("#search"), await text(page, "matched")], ["", "", ""]);
            assert.deepEqual(await page.evaluate(() => [scrollY, document.querySelector("#calls-panel .list").scrollTop]), [0, 0]);
        }
    });
}

testPage("html narrows to a process and to a value", "pipeline.html", async (page) => {
    await page.selectOption("#process", "tool.exe (200)");
    assert.deepEqual(await rows(page, "functions"), ["compress", "needle"]);
    await page.selectOption("#process", "");
    assert.equal(await page.locator("#values tr").first().textContent(), "2200 msload_asset kind=png");
    assert.equal(await page.locator("#values tr").last().textContent(), "1100 msload_asset kind=png16");
    await page.locator("#values tr").first().click();
    assert.deepEqual(await rows(page, "calls"), ["load_asset kind=png", "load_asset kind=png"]);
});

testPage("html has the findings on top, and the locks", "pipeline.html", async (page) => {
    assert.ok((await page.locator("#findings").boundingBox()).y < (await page.locator("#tracks").boundingBox()).y);
    await page.locator("#findings tr", { hasText: "AddTicks" }).click();
    assert.equal(await text(page, "matched"), "35.0% matched, 700 ms");
    assert.match((await rows(page, "locks"))[0], /await_tool.* waits for finish/);
});

testPage("html points from a wait to its waker", "pipeline.html", async (page) => {
    const isArrow = () => page.locator("#tracks").evaluate((canvas) => {
        const [red, , blue] = canvas.getContext("2d").getImageData(190 + (canvas.width - 190) / 2, 55, 1, 1).data;
        return blue > red + 100;
    });
    assert.equal(await isArrow(), false);
    await page.mouse.click(...(await spot(page, 500, 22 + 8, 2000)));
    assert.match(await text(page, "chosen"), /woken by tool\.exe \(204\)$/);
    assert.equal(await isArrow(), true);
});

testPage("html works by keyboard alone", "game.html", async (page) => {
    const press = async (...keys) => { for (const key of keys) await page.keyboard.press(key); };
    const tabTo = async (selector) => {
        for (let i = 0; !(await page.evaluate((s) => document.activeElement.matches(s), selector)); i++) {
            assert.ok(i < 30, `Tab never reaches ${selector}`);
            await press("Tab");
        }
    };
    await tabTo("#tracks");
    await press("ArrowDown", "ArrowRight", "ArrowRight");
    assert.match(await text(page, "chosen"), /^Call 2: frame\(number=1\)/);
    await press("w", "r");
    assert.match(await text(page, "chosen"), /^774 ms at 166 ms on every thread/);
    await press("Escape");
    await tabTo("#frames");
    await press("ArrowDown", "ArrowRight", "Enter");
    assert.match(await text(page, "status"), /worker: 200 ms/);
    await press("Backspace");
    assert.match(await text(page, "status"), /^all:/);
    await tabTo("#calls tr");
    await press("ArrowDown", "Enter", "ArrowUp", "Enter");
    assert.match(await text(page, "chosen"), /^Call 51:/);
});

testPage("html shows an aggregate without a timeline", "live.html", async (page) => {
    assert.match(await text(page, "status"), /^all: 4\.00 MB/);
    assert.deepEqual([await page.isVisible("#tracks"), await page.isVisible("#measures")], [false, false]);
    await frame(page, "!load_asset:").click();
    assert.equal(await text(page, "functions"), "3.00 MB100.0%grow");
    await page.click("#reset");
    assert.equal(await text(page, "functions"), "4.00 MB100.0%grow");
});

testPage("html shows the recording's marks", "pipeline.html", async (page) => {
    await page.mouse.move(...(await spot(page, 1500, 10, 2000)));
    assert.equal(await text(page, "tip"), "level <b>loaded at 1.50 s");
});

testPage("html follows a dark theme", "game.html", async (page) => {
    const brightness = (id, property) => page.locator(id).first().evaluate((element, p) => Number(getComputedStyle(element)[p].match(/\d+/)), property);
    assert.ok((await brightness("section", "backgroundColor")) < 50 && (await brightness("td", "color")) > 200);
}, { colorScheme: "dark" });
