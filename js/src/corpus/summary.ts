/** A row per tokenizer, with what it loses beside what it costs. */
import { h, type Child } from "../shared/dom";
import { integer } from "../shared/format";
import type { Figure, Lister, Listing, TokenizerData } from "./data";
import { decimal, rove, share, tokenizerName } from "./parts";

interface Column {
  key: string;
  label: string;
  meaning: string;
  format: (value: Figure) => string;
  lists?: [Listing["kind"], string];
  minor?: boolean;
}

const whole = (value: Figure) => (value === null ? "–" : integer(Math.ceil(value)));

const COLUMNS: Column[] = [
  {
    key: "lost_rate",
    label: "Lost",
    meaning: "Non-whitespace characters that were dropped or became the unknown token",
    format: share,
    lists: ["loss", "most text lost"],
  },
  {
    key: "fertility",
    label: "Per word",
    meaning: "Fertility: tokens per run of non-whitespace",
    format: decimal,
    lists: ["fertility", "most tokens per word"],
  },
  {
    key: "chars_per_token",
    label: "Chars/token",
    meaning: "Characters per token",
    format: decimal,
    minor: true,
  },
  {
    key: "fragment_rate",
    label: "Fragments",
    meaning: "Tokens that hold only a part of a character",
    format: share,
    minor: true,
  },
  {
    key: "length_p95",
    label: "p95 length",
    meaning: "95% of the documents fit in this many tokens, special tokens included",
    format: whole,
    minor: true,
  },
  {
    key: "length_max",
    label: "Longest",
    meaning: "The longest document, special tokens included",
    format: whole,
    lists: ["length", "longest documents"],
  },
];

const hasVocabulary = ({ summary }: TokenizerData) => summary.vocab_used !== null;
const isFaithful = (data: TokenizerData) => !data.lost && hasVocabulary(data);

/** With no rival that keeps all the text, "cheapest" could land on the dearest of all. */
function bestFlag(hasRival: boolean): HTMLElement {
  const title = hasRival ? "Fewest tokens of those that lose nothing" : "The others lose text";
  return h(
    "span",
    { class: "corpus-flag best", title },
    hasRival ? "cheapest" : "no loss",
    hasRival && h("span", { class: "corpus-minor" }, " without loss"),
  );
}

function unsureFlag(): HTMLElement {
  const title = "Its vocabulary file is missing, so what it would make unknown cannot be told";
  return h("span", { class: "corpus-flag unsure", title }, "no vocab");
}

export function summaryTable(tokenizers: TokenizerData[], lister: Lister): HTMLElement {
  const tokens = tokenizers.map(({ summary }) => summary.tokens ?? 0);
  const most = Math.max(1, ...tokens);
  const fewest = Math.min(...tokens.filter((_, index) => isFaithful(tokenizers[index])));
  const numeric = ({ minor }: Column) => (minor ? "number corpus-minor" : "number");

  function cell(column: Column, { name, summary, lost }: TokenizerData, tokenizer: number): Child {
    const text = column.format(summary[column.key]);
    const isLoss = column.key === "lost_rate";
    if (!column.lists || !summary.documents || (isLoss && !lost)) return text;
    const [kind, title] = column.lists;
    const action = lister({ tokenizer, kind, key: null }, `${name}: ${title}`);
    return h("button", { class: `corpus-link${isLoss ? " loss" : ""}`, ...action }, text);
  }

  const rows = tokenizers.map((data, index) => {
    const isBest =
      tokenizers.length > 1 && isFaithful(data) && fewest > 0 && tokens[index] === fewest;
    const width = `width:${(100 * tokens[index]) / most}%`;
    const meter = h("span", { class: data.lost ? "lossy" : "", style: width });
    return h(
      "tr",
      {},
      h(
        "td",
        {},
        tokenizerName(data.name, data.lost > 0),
        isBest && bestFlag(tokenizers.filter(isFaithful).length > 1),
        !hasVocabulary(data) && unsureFlag(),
      ),
      h("td", { class: "corpus-meter corpus-minor" }, meter),
      h("td", { class: "number" }, integer(tokens[index])),
      COLUMNS.map((column) => h("td", { class: numeric(column) }, cell(column, data, index))),
    );
  });
  rove(rows.map((row) => [...row.querySelectorAll("button")]));
  const head = h(
    "tr",
    {},
    h("th", {}, "Tokenizer"),
    h("th", { class: "corpus-minor" }),
    h("th", { class: "number", title: "Without the tokens that a template adds" }, "Tokens"),
    COLUMNS.map((column) =>
      h("th", { class: numeric(column), title: column.meaning }, column.label),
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
