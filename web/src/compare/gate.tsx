import type { Gate } from "../data";

export function GateLine({ name, gate }: { name: string; gate: Gate | null }) {
  if (!gate) return null;
  return (
    <p class={`gate ${gate.result}`}>
      {name} gate {gate.sentence}
    </p>
  );
}
