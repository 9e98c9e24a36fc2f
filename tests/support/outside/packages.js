// The packages of package.json, which are installed under build/ rather than here.
import { createRequire } from "node:module";

export const modules = process.env.SONDE_NODE_MODULES;
export const load = createRequire(`${modules}/`);
