/** The second tab: the configs side by side, stage by stage. */
import { shortName } from "../shared/controls";
import { fill, h, type Child } from "../shared/dom";
import { latest, type Host } from "../shared/host";
import type { Switches } from "./state";

/** A component's name and its options. */
type Component = [name: string, options: string[]];

export interface Configs {
  names: string[];
  /** Per stage, each tokenizer's components. */
  stages: [title: string, cells: Component[][]][];
}

function stageRow(title: string, cells: Component[][]): Child {
  const differs = new Set(cells.map((cell) => JSON.stringify(cell))).size > 1;
  const inAll = (test: (component: Component) => boolean) => cells.every((cell) => cell.some(test));
  const part = (text: string, className: string, isCommon: boolean) =>
    h(isCommon ? "bdi" : "mark", { class: className }, text);
  const component = ([name, options]: Component) => {
    // Options are only worth marking against another of the same component.
    const peers = cells.flatMap((cell) => cell.filter(([other]) => other === name));
    const isShared = (option: string) => peers.every(([, others]) => others.includes(option));
    return h(
      "div",
      { class: "component" },
      part(
        name,
        "",
        inAll(([other]) => other === name),
      ),
      options.map((option) => h("div", {}, part(option, "option", isShared(option)))),
    );
  };
  return h(
    "tr",
    { class: differs ? "differs" : "muted" },
    h(
      "th",
      { scope: "row" },
      title,
      differs && h("span", { class: "space", title: "differs" }, " ≠"),
    ),
    cells.map((cell) =>
      h("td", {}, cell.length ? cell.map(component) : h("span", { class: "muted" }, "none")),
    ),
  );
}

export function configsTab(host: Omit<Host, "traits">, switches: Switches): HTMLElement {
  const table = h("div", { class: "scroll configs", tabindex: 0, onscroll: nameRowsBelow });
  const below = h("div", { class: "muted rows-below" });
  const root = h("div", {}, table, below);
  const sizes = new ResizeObserver(nameRowsBelow);
  sizes.observe(table);
  host.signal.addEventListener("abort", () => sizes.disconnect());

  /** The box may end just between two rows, and a browser may hide its scroll bar. */
  function nameRowsBelow(): void {
    const { bottom } = table.getBoundingClientRect();
    const titles = [...table.querySelectorAll("th[scope=row]")]
      .filter((title) => title.getBoundingClientRect().bottom > bottom + 1)
      .map((title) => title.textContent);
    fill(below, titles.length > 0 && `↓ Scroll for ${titles.join(", ")}`);
  }

  function draw({ names, stages }: Configs): void {
    const on = <Cell>(cells: Cell[]) => cells.filter((_, index) => switches.isOn(names[index]));
    const header = on(names).map((name) => h("th", { class: "name" }, shortName(name)));
    const rows = stages.map(([title, cells]) => stageRow(title, on(cells)));
    fill(table, h("table", { class: "data" }, h("tr", {}, h("th"), header), rows));
    nameRowsBelow();
  }

  latest(host, "compare.configs", (configs: Configs) => {
    root.prepend(switches.bar(configs.names));
    draw(configs);
    switches.watch(() => draw(configs));
  })({});
  return root;
}
