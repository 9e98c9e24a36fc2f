// read_speedscope.js FILE: checks it against speedscope's schema, and for what the schema cannot see.
// Prints each profile's total.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { load } from "./packages.js";

const Ajv = load("ajv");
const validate = new Ajv({ strict: false }).compile(load("speedscope/dist/release/file-format-schema.json"));
const file = JSON.parse(readFileSync(process.argv[2], "utf8"));
assert.ok(validate(file), JSON.stringify(validate.errors));
assert.ok(!validate({ ...file, profiles: [{ ...file.profiles[0], unit: "furlongs" }] }));

const nameOf = (frame) => file.shared.frames[frame].name;
for (const profile of file.profiles) {
    const totals = new Map();
    const add = (name, time) => totals.set(name, (totals.get(name) ?? 0) + time);
    if (profile.type === "sampled") {
        assert.equal(profile.samples.length, profile.weights.length);
        profile.samples.forEach((stack, i) => add(stack.map(nameOf).at(-1), profile.weights[i]));
    } else {
        const open = [];
        let now = profile.startValue;
        for (const event of profile.events) {
            assert.ok(event.at >= now && event.at <= profile.endValue);
            now = event.at;
            if (event.type === "O") {
                open.push(event);
            } else {
                assert.equal(open.at(-1).frame, event.frame);
                add(nameOf(event.frame), event.at - open.pop().at);
            }
        }
        assert.equal(open.length, 0);
    }
    const format = (total) => (profile.unit === "nanoseconds" ? `${total / 1e6} ms` : `${total} ${profile.unit}`);
    totals.forEach((total, name) => console.log(`${profile.name}: ${name} ${format(total)}`));
}
