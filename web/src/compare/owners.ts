import type { Comparison } from "../data";

// The group that holds each source node of one side.
export const groupsByNode = ({ groups }: Comparison, side: 0 | 1) =>
  new Map(
    groups.flatMap(({ sides }, id) => sides[side].nodes.map((node) => [node.name, id] as const)),
  );
