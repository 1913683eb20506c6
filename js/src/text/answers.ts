/** Answers the requests about a text without a kernel, from `TextRequests.snapshot`. */
import type { Answers } from "../shared/host";
import type { Explained, Question } from "./explanation";
import type { Reading } from "./rows";

export interface HeldText {
  text: string;
  readings: Reading[];
  explanations: (Omit<Question, "text"> & Explained)[];
  ids: [special: boolean, ids: number[]][];
}

interface Asked {
  text: string;
  top: number;
  special: boolean;
}

/** Without a kernel, the nearest window is the answer. It says which characters it covers. */
function read(held: HeldText, { text, top, special }: Asked, live: boolean): Reading | undefined {
  if (text !== held.text) return undefined;
  const readings = held.readings.filter((reading) => reading.special === special);
  if (live) return readings.find((reading) => reading.top === top);
  const distance = ({ window: [start], top: own }: Reading) =>
    Math.abs(top - own) + (start > top ? text.length : 0);
  return readings.sort((a, b) => distance(a) - distance(b))[0];
}

function explain(held: HeldText, asked: Question): Explained | undefined {
  if (asked.text !== held.text) return undefined;
  const about = ({ name, selection, token, special }: Omit<Question, "text">) =>
    JSON.stringify([name, selection, token, special]);
  return held.explanations.find((each) => about(each) === about(asked));
}

export const textAnswers: Answers<HeldText> = {
  "text.read": read,
  "text.explain": explain,
  "text.ids": (held, { text, special }: Asked) =>
    text === held.text ? new Map(held.ids).get(special) : undefined,
};
