// A comparison keeps only the main source node of each operator. The others are in the sides'
// profiles, where the page has those.
import type { Both, ChangedGroup, Compared, Operator, Profile, SourceNode } from "../data";

export interface Sources {
  nodes: SourceNode[];
  more: number;
  onlyMain: boolean;
}

export type SourcesOf = (group: ChangedGroup) => Both<Sources>;

export function sourcesIn({ comparison, sides }: Compared, profiles: Profile[]): SourcesOf {
  const finder = (side: 0 | 1) => {
    const { model_hash } = (side === 0 ? comparison.a : comparison.b).source;
    const profile = profiles.find(
      (one) =>
        one.side === "AB"[side] &&
        one.step === sides[side].step &&
        one.summary.source.model_hash === model_hash,
    );
    const operators = new Map<string, Operator | null>();
    for (const op of profile?.summary.operators ?? [])
      operators.set(op.name, operators.has(op.name) ? null : op);

    return (group: ChangedGroup): Sources => {
      const { names, nodes, node_count, operators: count } = group.sides[side];
      const found = names.flatMap((name) => operators.get(name) ?? []);
      if (found.length < count) return { nodes, more: node_count - nodes.length, onlyMain: true };
      const linked = found.filter((op) => op.link === "linked");
      const all = new Map(linked.flatMap((op) => op.nodes.map((node) => [node.name, node])));
      const more = linked.reduce((sum, op) => sum + op.more_nodes, 0);
      return { nodes: [...all.values()], more, onlyMain: false };
    };
  };
  const [a, b] = [finder(0), finder(1)];
  return (group) => [a(group), b(group)];
}
