// The parts of a memory peak, whichever parts the data holds.
import type { Memory } from "../data";
import { signedBytes } from "../format";
import type { Slice } from "./stack";

const COLOURS = "#74a6f7 #b198f2 #f79d5c #4cc3b0 #f0c24f #86cf74 #f29cc3 #72d2ec #cfa378".split(
  " ",
);

// Every part that any of the peaks has, with one colour for all the bars that are drawn together.
// A part that only a later peak has goes after the part that precedes it there.
export function partsOf(all: Memory[]) {
  const kinds: Memory["parts"] = [];
  for (const { parts } of all) {
    let next = 0;
    for (const part of parts) {
      const found = kinds.findIndex(({ name }) => name === part.name);
      if (found < 0) kinds.splice(next, 0, part);
      next = (found < 0 ? next : found) + 1;
    }
  }
  return kinds.map(({ name, label }, i) => ({
    name,
    label,
    colour: COLOURS[i % COLOURS.length] ?? "",
  }));
}

export const REST = { label: "unexplained", colour: "var(--line)" };

// A measured part is solid and a derived part is striped. `all` includes `memory`.
export function slicesOf(memory: Memory, all: Memory[]): Slice[] {
  const colours = new Map(partsOf(all).map(({ name, colour }) => [name, colour]));
  const slices: Slice[] = memory.parts.map(({ name, label, bytes: size, measured }) => {
    const colour = colours.get(name) ?? "";
    const stripes = `repeating-linear-gradient(135deg, ${colour} 0 4px, var(--card) 4px 6px)`;
    const [paint, aside] = measured ? [colour, "measured"] : [stripes, "derived"];
    return { name: label, size, paint, figure: signedBytes(size), aside };
  });
  const size = memory.unexplained_bytes;
  slices.push({ name: REST.label, size, paint: REST.colour, figure: signedBytes(size) });
  return slices.filter((slice) => slice.size !== 0);
}

export const PAINT_NOTE =
  "Solid parts were measured. Striped parts were derived from the model and its shapes.";
