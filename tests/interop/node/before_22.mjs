// The conformance suite is written for Node 22, and Debian 12 has 18. This supplies what it needs to start there.
import { File } from "node:buffer";
import { webcrypto } from "node:crypto";
import { register } from "node:module";

const source = (text) => `data:text/javascript,${encodeURIComponent(text)}`;
// It imports globSync, and calls it only in a command that is not used here.
const fs = source(`export * from "node:fs"; export { default } from "node:fs"; export let globSync;`);

if (parseInt(process.versions.node) < 22) {
  globalThis.File ??= File;
  globalThis.crypto ??= webcrypto;
  register(source(`export const resolve = (name, from, next) => next(name === "fs" ? ${JSON.stringify(fs)} : name, from);`));
}
