import type { Profile } from "../data";
import { rove } from "../parts/keys";
import { type Slice, Stack } from "../parts/stack";
import { type Sweep, sizeText } from "./peers";

interface Props extends Sweep {
  slices: (profile: Profile) => Slice[];
  size: (profile: Profile) => number;
  format: (size: number) => string;
}

// One bar for each size, all on one scale. Choosing a bar shows the profile of that size.
export function SizeBars({ profile, peers, show, slices, size, format }: Props) {
  const largest = Math.max(1, ...peers.map(size));
  return (
    <div class="sizes roving">
      {peers.map((one, i) => (
        <button
          key={i}
          type="button"
          tabIndex={one === profile ? 0 : -1}
          aria-current={one === profile}
          onClick={() => show(one)}
          onKeyDown={rove}
        >
          <span>{sizeText(one, peers)}</span>
          <span class="figure">{format(size(one))}</span>
          <Stack slices={slices(one)} part={size(one) / largest} />
        </button>
      ))}
    </div>
  );
}
