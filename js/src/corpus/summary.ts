/** A row per tokenizer, with what it loses beside what it costs. */
import { isFlaw } from "../shared/badges";
import { h } from "../shared/dom";
import { splitMeter, swatch } from "./chats";
import type { Column, Figure, Lister, Overview } from "./data";
import { rove, tokenizerName } from "./parts";

const METER = "Tokens. The dark part is the floor, which no vocabulary gets below";

export function summaryTable({ tokenizers, summary, documents }: Overview, lister: Lister) {
  const most = Math.max(1, ...tokenizers.map(({ tokens }) => tokens));
  const columns = summary.header.slice(1);
  const numeric = ({ minor }: Column) => (minor ? "number corpus-minor" : "number");

  function cell(
    column: Column,
    { text, interval, isLoss, lists: kind }: Figure,
    tokenizer: number,
  ) {
    const action = kind && documents > 0 && lister({ tokenizer, kind, key: null });
    const link =
      action && h("button", { class: `corpus-link${isLoss ? " loss" : ""}`, ...action }, text);
    return h("td", { class: numeric(column), "data-hint": interval }, link || text);
  }

  const rows = tokenizers.map((data, index) => {
    const { tokens, floor, flags, badge, chat } = data;
    const style = `width:${(100 * tokens) / most}%;--floor:${(100 * floor) / (tokens || 1)}%`;
    const meter = chat
      ? splitMeter(chat, tokens / most)
      : h("span", { class: flags.some(isFlaw) && "lossy", style });
    return h(
      "tr",
      {},
      h("td", {}, tokenizerName(data.name, flags, badge)),
      h("td", { class: "corpus-meter corpus-minor", title: !chat && METER }, meter),
      columns.map((column, at) => cell(column, summary.rows[index][at + 1], index)),
    );
  });
  rove(rows.map((row) => [...row.querySelectorAll("button")]));
  const head = h(
    "tr",
    {},
    h("th", {}, "Tokenizer"),
    h("th", { class: "corpus-minor" }),
    columns.map((column) =>
      h("th", { class: numeric(column), title: column.meaning }, swatch(column.key), column.text),
    ),
  );
  const table = h(
    "table",
    { class: "data corpus-summary" },
    h("thead", {}, head),
    h("tbody", {}, rows),
  );
  return h("div", { class: "scroll" }, table);
}
