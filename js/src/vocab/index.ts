/** VocabTable: search, filters, two charts and the table. */
import { widget } from "../shared/adapter";
import { fill, h } from "../shared/dom";
import { integer, plural } from "../shared/format";
import { latest, type Host } from "../shared/host";
import { charts } from "./charts";
import { COLUMNS, type Column } from "./columns";
import { Grid } from "./grid";
import type { Found, Options, Search, VocabState } from "./state";
import styles from "./vocab.css";

function mountVocab(root: HTMLElement, host: Host<VocabState>): void {
  const { traits } = host;
  const about = traits.get("_about");
  const disabled = !host.live;
  const tally = h("span", { class: "push tally" });
  const selection = h("button", { title: "Clear the selection", onclick: () => grid.select([]) });
  const figures = h("fieldset", { class: "charts", disabled });
  const columns = COLUMNS.filter(({ name }) => about.columns.includes(name));
  const grid = new Grid(host, columns, sortBy, showSelection);
  const fields = new Map<keyof Options, HTMLInputElement | HTMLSelectElement>();

  const ask = latest(host, "vocab.search", (found: Found, search: Search) => {
    const focused = figures.querySelector<HTMLElement>(":focus")?.dataset.bar;
    const total = plural(about.size, "token");
    fill(tally, found.total === about.size ? total : `${integer(found.total)} of ${total}`);
    fill(figures, charts(found, search.options, change));
    for (const bar of figures.querySelectorAll("button"))
      if (bar.dataset.bar === focused) bar.focus();
    grid.show(found, search);
  });

  const query = h("input", {
    type: "search",
    dir: "auto",
    spellcheck: "false",
    placeholder: "Search text, id or /regex/",
    "aria-label": "Search",
    oninput() {
      traits.set({ query: query.value.toWellFormed() });
      search();
    },
  });

  function search(): void {
    const options = traits.get("_options");
    for (const [name, field] of fields)
      if (!field.matches("input:focus")) field.value = String(options[name] ?? "");
    ask({ query: traits.get("query"), options });
  }

  function change(changes: Options): void {
    const options = Object.entries({ ...traits.get("_options"), ...changes });
    traits.set({
      _options: Object.fromEntries(options.filter(([, value]) => value !== undefined)),
    });
    search();
  }

  /** Ascending, descending, then as found. */
  function sortBy({ name }: Column): void {
    const { sort, descending } = traits.get("_options");
    if (sort !== name) change({ sort: name, descending: undefined });
    else change(descending ? { sort: undefined, descending: undefined } : { descending: true });
  }

  function showSelection(): void {
    const { length } = traits.get("selected_ids");
    selection.hidden = !length;
    selection.textContent = `${integer(length)} selected ×`;
    grid.draw();
  }

  function menu(name: "kind" | "script" | "finding"): HTMLElement {
    const choices = about[name].map((value) => h("option", {}, value));
    const onchange = () => change({ [name]: select.value || undefined });
    const all = h("option", { value: "" }, `All ${name}s`);
    const select = h("select", { "aria-label": name, onchange }, all, choices);
    fields.set(name, select);
    return select;
  }

  function bound(name: "min_count" | "max_count"): HTMLElement {
    const label = name.replace("_", " ");
    const oninput = () => change({ [name]: input.value ? input.valueAsNumber : undefined });
    const input = h("input", {
      type: "number",
      min: 0,
      placeholder: label,
      "aria-label": label,
      oninput,
    });
    fields.set(name, input);
    return input;
  }

  function loadQuery(): void {
    if (query.value !== traits.get("query")) query.value = traits.get("query");
    search();
  }

  const hasCorpus = about.columns.includes("count");
  const remarks = about.remarks.map((remark) => h("li", {}, remark));
  fill(
    root,
    h(
      "div",
      { class: "bar" },
      h("bdi", { class: "title" }, about.name),
      h("span", { class: "muted" }, about.model),
      tally,
    ),
    h(
      "fieldset",
      { class: "bar filters", disabled },
      query,
      [menu("kind"), menu("script")],
      hasCorpus && [menu("finding"), bound("min_count"), bound("max_count")],
      selection,
    ),
    figures,
    grid.element,
    remarks.length > 0 &&
      h(
        "details",
        { class: "remarks" },
        h("summary", {}, `${plural(remarks.length, "finding")} without a row`),
        h("ul", {}, remarks),
      ),
  );
  traits.watch("query", loadQuery);
  traits.watch("_options", search);
  traits.watch("selected_ids", showSelection);
  showSelection();
  loadQuery();
}

export default widget(mountVocab, styles);
