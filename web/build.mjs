// Bundles the page into a C++ file: node build.mjs OUTPUT.cc
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { buildSync } from "esbuild";

const { outputFiles, metafile } = buildSync({
  entryPoints: ["src/main.tsx", "src/style.css"],
  outdir: "out",
  bundle: true,
  minify: true,
  format: "iife",
  target: "es2022",
  metafile: true,
  write: false,
  logLevel: "warning",
});
const output = (extension) => outputFiles.find((file) => file.path.endsWith(extension)).text;

// Most of the packages keep their notices in a file of their own, where esbuild does not look.
function notices() {
  const folders = Object.values(metafile.outputs)
    .flatMap(({ inputs }) => Object.entries(inputs))
    .filter(([, { bytesInOutput }]) => bytesInOutput > 0)
    .flatMap(([path]) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []);
  const holders = new Map();
  for (const folder of [...new Set(folders)].sort()) {
    const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    if (!file) throw new Error(`${folder} has no licence file`);
    const text = readFileSync(join(folder, file), "utf8").trim();
    holders.set(text, [...(holders.get(text) ?? []), folder.split("node_modules/").at(-1)]);
  }
  return [...holders].map(([text, names]) => `== ${names.join(", ")} ==\n${text}`).join("\n\n");
}

const script = output(".js");
const licences = notices();
if (/<!--|<\/script/i.test(script) || /--!?>/.test(licences)) {
  throw new Error("the bundle holds markup that would end its element");
}
const policy = [
  "default-src 'none'",
  `script-src 'sha256-${createHash("sha256").update(script).digest("base64")}'`,
  "style-src 'unsafe-inline'",
  "img-src data:",
  "base-uri 'none'",
  "form-action 'none'",
].join("; ");

const start = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>opmeter</title>
<link rel="icon" href="data:,">
<style>${output(".css")}</style>
<noscript>This report needs JavaScript. It uses no network.</noscript>
<div id="page"></div>
<script type="application/json" id="data">`;
const end = `</script>
<script>${script}</script>
<!-- This page includes these libraries.

${licences}
-->
</html>
`;

const constant = (name, text) =>
  `constinit const std::string_view ${name} = R"opmeter_page(${text})opmeter_page"sv;`;
const path = process.argv[2];
mkdirSync(dirname(path), { recursive: true });
writeFileSync(
  path,
  `#include "report/html/page.h"

using namespace std::string_view_literals;

namespace opmeter {
${constant("kPageStart", start)}
${constant("kPageEnd", end)}
}
`,
);
