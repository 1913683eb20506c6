/** The commonest tokens, or the commonest lost characters, a column per tokenizer. */
import { shortName } from "../shared/controls";
import { h } from "../shared/dom";
import { integer } from "../shared/format";
import { visible } from "../shared/visible";
import type { Item, Lister, TokenizerData } from "./data";
import { rove, share } from "./parts";

export function commonestPanel(
  tokenizers: TokenizerData[],
  kind: "token" | "character",
  lister: Lister,
): HTMLElement {
  const columns = tokenizers.map((data, tokenizer) => {
    const items = kind === "token" ? data.commonTokens : data.lostCharacters;
    const total = kind === "token" ? data.tokens : data.lost;

    function bar({ key, text, detail, count, hasBytes }: Item): HTMLElement {
      return h(
        "button",
        {
          style: `--width:${(100 * count) / items[0].count}%`,
          title: `${share(count / total)} of the ${kind === "token" ? "tokens" : "lost characters"}`,
          ...lister({ tokenizer, kind, key }),
        },
        h("bdi", {}, visible(text, hasBytes)),
        h("small", { class: "muted" }, detail),
        h("span", { class: "number" }, integer(count)),
      );
    }

    const bars = items.map(bar);
    rove(bars.map((button) => [button]));
    const empty = h("div", { class: "muted" }, kind === "token" ? "No tokens" : "Nothing lost");
    return h(
      "div",
      {},
      h("div", { class: "title" }, shortName(data.name)),
      bars.length ? bars : empty,
    );
  });
  return h("div", { class: `corpus-commonest corpus-${kind}s` }, columns);
}
