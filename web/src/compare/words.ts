import type { ChangedGroup } from "../data";
import { delta } from "../format";

export const intervalText = ({ low_ns, high_ns }: ChangedGroup) =>
  low_ns === null || high_ns === null ? null : `${delta(low_ns)} to ${delta(high_ns)}`;

export const direction = (change: number) => (change > 0 ? "slower" : change < 0 ? "faster" : "");
