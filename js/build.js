// Bundles each src/<view>/index.ts into tokwidget/static/<view>.js; arguments name the views.
import { build, transform } from "esbuild";
import { existsSync, readdirSync, readFileSync } from "node:fs";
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

await build({
  entryPoints: Object.fromEntries(views.map((view) => [view, entry(view)])),
  outdir: "../tokwidget/static",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  banner: { js: "// Generated from js/src by `npm run build`." },
  plugins: [stylesAsText],
});
