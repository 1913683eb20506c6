/** Two small charts of the rows that match. A click on a bar filters by it. */
import { h, type Child } from "../shared/dom";
import { integer, percent, plural } from "../shared/format";
import type { Found, Options } from "./state";

const MOST_SCRIPTS = 6;

export function charts(found: Found, options: Options, change: (options: Options) => void): Child {
  function bar<Name extends "bytes" | "script">(
    name: Name,
    value: Options[Name],
    title: string,
    ...children: Child[]
  ): Child {
    const isOn = options[name] === value;
    const onclick = () => change({ [name]: isOn ? undefined : value });
    const attributes = {
      title,
      "aria-label": title,
      "aria-pressed": isOn,
      "data-key": `${name} ${value}`,
    };
    return h("button", { ...attributes, onclick }, children);
  }

  const { total } = found;
  if (total === null) {
    const clear = () => change({ bytes: undefined });
    return h(
      "div",
      { class: "muted" },
      "The charts of this search need a running kernel. ",
      options.bytes !== undefined &&
        h("button", { onclick: clear }, `${plural(options.bytes, "byte")} ×`),
    );
  }
  const tallest = Math.max(1, ...found.lengths);
  const lengths = found.lengths.map((count, bytes) => {
    const label = bytes === found.lengths.length - 1 ? `${bytes}+` : String(bytes);
    const style = `height:${count && Math.max(1, (34 * count) / tallest)}px`;
    const title = `${label} bytes: ${plural(count, "token")}`;
    return bytes > 0 && bar("bytes", bytes, title, h("i", { style }), h("small", {}, label));
  });

  const scripts = found.scripts.slice(0, MOST_SCRIPTS).map(([script, count]) => {
    const share = count / total;
    const meter = h("span", {}, h("i", { style: `width:max(1px, ${100 * share}%)` }));
    const title = `${script}: ${plural(count, "token")}`;
    return bar(
      "script",
      script,
      title,
      h("span", {}, script),
      meter,
      h("small", {}, percent(share)),
    );
  });
  const hidden = found.scripts.length - MOST_SCRIPTS;

  const figure = (className: string, caption: string, bars: Child) =>
    h("figure", {}, h("figcaption", {}, caption), h("div", { class: className }, bars));
  return [
    figure("lengths", "Length in bytes", lengths),
    figure("scripts", hidden > 0 ? `Script (and ${integer(hidden)} more)` : "Script", scripts),
  ];
}
