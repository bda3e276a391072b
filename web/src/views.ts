// A report's views are its comparisons and then its profiles. One view is shown at a time.
import type { Compared, Profile, Report, Titles } from "./data";
import { joined } from "./format";
import { sizeText } from "./sweep/peers";

export interface View {
  label: string;
  compared?: Compared;
  profile?: Profile;
}

// What tells a profile from its namesakes: their sizes, or else their paths.
function distinction(profile: Profile, all: Profile[]) {
  const alike = all.filter((one) => one.title === profile.title && one.side === profile.side);
  if (alike.length < 2) return "";
  return sizeText(profile, alike) || (profile.summary.source.file ?? "");
}

// The phases of one decoder go by their steps alone.
function shortTitle(one: Titles, all: Titles[]) {
  const model = ({ title, step }: Titles) => (step ? title.replace(`, ${step}`, "") : title);
  return (all.every((other) => model(other) === model(one)) && one.step) || one.title;
}

// It leaves out a title that every profile has, since a phone has room for little.
function labelOf(profile: Profile, all: Profile[]) {
  const own = distinction(profile, all);
  const title = shortTitle(
    profile,
    all.filter((one) => one.side === profile.side),
  );
  if (profile.side) return `${profile.side}: ${joined(title, own)}`;
  return (all.every((one) => one.title === profile.title) && own) || joined(title, own);
}

export const viewsOf = ({ comparisons, profiles }: Report): View[] => [
  ...comparisons.map((compared) => ({
    label:
      comparisons.length > 1
        ? `Comparison: ${shortTitle(
            compared.sides[0],
            comparisons.map((one) => one.sides[0]),
          )}`
        : "Comparison",
    compared,
  })),
  ...profiles.map((profile) => ({ label: labelOf(profile, profiles), profile })),
];

// The names of each row that can be selected, with the most exact name first.
export function rowNames(view: View | undefined): string[][] {
  if (view?.profile) return view.profile.summary.operators.map((op) => [op.name, op.label]);
  return (view?.compared?.comparison.groups ?? []).map(({ label, sides }) => [
    label,
    ...sides.flatMap((side) => side.names),
  ]);
}

// The row of another view that stands for the same part of the model, if it has one.
export function counterpart(row: number, from: View | undefined, to: View | undefined) {
  const candidates = rowNames(to);
  for (const name of rowNames(from)[row] ?? []) {
    const found = candidates.findIndex((names) => names.includes(name));
    if (found >= 0) return found;
  }
  return null;
}
