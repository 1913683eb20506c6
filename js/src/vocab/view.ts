/** VocabTable: search, filters, two charts and the table. */
import { fill, h, type Child } from "../shared/dom";
import { integer, plural } from "../shared/format";
import { latest, type Host } from "../shared/host";
import { sentence } from "../shared/sentence";
import { visible } from "../shared/visible";
import { charts } from "./charts";
import { COLUMNS, type Column } from "./columns";
import { Grid } from "./grid";
import {
  rowCount,
  type About,
  type Found,
  type Options,
  type Search,
  type VocabState,
} from "./state";
import styles from "./vocab.css";

export const vocabStyles = styles;

function tallyOf({ total, saved }: Found, size: number): Child {
  const all = plural(size, "token");
  if (total === null)
    return `${integer(saved ?? 0)} among the saved tokens; the rest are not searched`;
  const part = saved !== undefined && saved < total && `; ${integer(saved)} of these are saved`;
  return [
    total === size ? all : `${integer(total)} of ${all}`,
    h("span", { class: "unsaved" }, part),
  ];
}

export function mountVocab(root: HTMLElement, host: Host<VocabState>, about: About): void {
  const { traits } = host;
  const tally = h("span", { class: "push tally" });
  const selection = h("button", { title: "Clear the selection", onclick: () => grid.select([]) });
  const figures = h("div", { class: "charts" });
  const columns = COLUMNS.filter(({ name }) => about.columns.includes(name));
  const grid = new Grid(host, columns, sortBy, showSelection);
  const fields = new Map<keyof Options, HTMLInputElement | HTMLSelectElement>();

  const empty = h("div", { class: "no-rows muted", hidden: true });
  const reason = h("div", { class: "reason" });
  const results = h("div", { class: "results" }, figures, grid.element, empty, reason);
  const ask = latest(host, "vocab.search", show, () => (results.inert = true));

  function show(found: Found, { query, options }: Search & { top: number }): void {
    const focused = figures.querySelector<HTMLElement>(":focus")?.dataset.key;
    const isFiltered = Object.keys(options).some((name) => !["sort", "descending"].includes(name));
    results.inert = false;
    empty.hidden = rowCount(found) > 0;
    fill(
      empty,
      found.total !== 0 ? "No saved token " : "No token ",
      query ? ["matches ", h("bdi", {}, visible(query)), isFiltered && " and "] : "",
      isFiltered ? "passes the filters." : query ? "." : "is here.",
      found.total !== 0 && " The others need a running kernel.",
    );
    fill(tally, tallyOf(found, about.size));
    fill(figures, charts(found, options, change));
    for (const bar of figures.querySelectorAll("button"))
      if (bar.dataset.key === focused) bar.focus();
    grid.show(found, { query, options });
    showSelection();
  }

  const query = h("input", {
    type: "search",
    dir: "auto",
    spellcheck: "false",
    placeholder: "Search text, id or /regex/",
    "aria-label": "Search",
    oninput() {
      traits.set({ query: query.value.toWellFormed(), _top: 0 });
      search();
    },
  });

  function search(): void {
    const options = traits.get("_options");
    for (const [name, field] of fields)
      if (!field.matches("input:focus")) field.value = String(options[name] ?? "");
    ask({ query: traits.get("query"), options, top: traits.get("_top") });
  }

  function change(changes: Options): void {
    const options = Object.entries({ ...traits.get("_options"), ...changes });
    traits.set({
      _options: Object.fromEntries(options.filter(([, value]) => value !== undefined)),
      _top: 0,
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
    const { id, finding, detail } = grid.current ?? {};
    fill(reason, finding && sentence(`Token ${id}, ${finding}: ${detail}`));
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
  const remarks = about.remarks.map((remark) => h("li", {}, sentence(remark)));
  root.classList.add("vocab-view");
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
      "div",
      { class: "bar filters" },
      query,
      [menu("kind"), menu("script")],
      hasCorpus && [menu("finding"), bound("min_count"), bound("max_count")],
      selection,
    ),
    results,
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
