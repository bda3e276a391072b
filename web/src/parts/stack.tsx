export interface Slice {
  name: string;
  size: number;
  paint: string;
  figure?: string;
  aside?: string;
}

export const total = (slices: Slice[]) => slices.reduce((sum, { size }) => sum + size, 0);

// `part` is how much of the available width the whole bar takes.
export function Stack({ slices, part = 1 }: { slices: Slice[]; part?: number }) {
  const drawn = slices.filter(({ size }) => size > 0);
  const all = total(drawn);
  return (
    <span class="stack" style={{ width: `${100 * part}%` }}>
      {drawn.map(({ name, size, paint, figure }) => (
        <i
          key={name}
          title={`${name} ${figure ?? ""}`}
          style={{ width: `${(100 * size) / all}%`, background: paint }}
        />
      ))}
    </span>
  );
}

export function Legend({ slices }: { slices: Omit<Slice, "size">[] }) {
  return (
    <ul class="legend">
      {slices.map(({ name, paint, figure, aside }) => (
        <li key={name}>
          <i class="swatch" style={{ background: paint }} />
          {name} <b>{figure}</b> {aside && <small>{aside}</small>}
        </li>
      ))}
    </ul>
  );
}
