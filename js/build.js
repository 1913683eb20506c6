// Bundles each src/<view>/index.ts into tokwidget/static/<view>.js; arguments name the views.
import { build, transform } from "esbuild";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { relative } from "node:path";
import { argv } from "node:process";

const entry = (view) => `src/${view}/index.ts`;
const named = argv.slice(2);
const views = named.length ? named : readdirSync("src").filter((view) => existsSync(entry(view)));

// Styles go into a shadow root, so they are imported as strings.
const stylesAsText = {
  name: "styles-as-text",
  setup(bundler) {
    bundler.onLoad({ filter: /\.css$/ }, async ({ path }) => {
      const { code } = await transform(readFileSync(path), { loader: "css", minify: true });
      return { contents: code, loader: "text" };
    });
  },
};

/** The licences of the packages in a bundle. They travel with it, also into saved pages. */
function notices(inputs) {
  const folders = Object.keys(inputs)
    .filter((path) => inputs[path].bytesInOutput)
    .flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []);
  const packagesUnder = new Map();
  for (const folder of new Set(folders.sort())) {
    const licence = readFileSync(`${folder}/LICENSE`, "utf8").trim();
    const name = folder.split("node_modules/").at(-1);
    packagesUnder.set(licence, [...(packagesUnder.get(licence) ?? []), name]);
  }
  return Array.from(
    packagesUnder,
    ([licence, names]) => `/*! ${names.join(", ")}\n\n${licence}\n*/\n`,
  );
}

const { outputFiles, metafile } = await build({
  entryPoints: Object.fromEntries(views.map((view) => [view, entry(view)])),
  outdir: "../tokwidget/static",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  banner: { js: "// Generated from js/src by `npm run build`." },
  plugins: [stylesAsText],
  // The names that minifying picks must not depend on where node_modules really is.
  preserveSymlinks: true,
  metafile: true,
  write: false,
});
for (const { path, text } of outputFiles)
  writeFileSync(path, text + notices(metafile.outputs[relative(".", path)].inputs).join(""));
