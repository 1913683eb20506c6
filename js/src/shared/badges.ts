/** The flags and badges of `widgets/badges.py`, which decides them. */

export interface Flag {
  kind: string;
  text: string;
  meaning: string;
  severity: "loss" | "flaw" | "remark";
}

export interface Badge {
  text: string;
  meaning: string;
  against: string[];
  unless: string[];
}

export const isFlaw = ({ severity }: Flag): boolean => severity !== "remark";

/** The badge that is shown when the tokenizers `names` are compared. */
export function badgeAmong(earned: Badge[], names: string[]): Badge | undefined {
  const isOn = (name: string) => names.includes(name);
  return earned.find(({ against, unless }) => against.some(isOn) && !unless.some(isOn));
}
