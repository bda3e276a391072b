import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Compared, Profile } from "../data";
import { Warnings } from "../parts/layout";
import { Panel, type Reader } from "../parts/selection";
import { Groups } from "./groups";
import { Inspector } from "./inspector";
import { Layers } from "./layers";
import { MemoryChanges } from "./memory";
import { Quantisation } from "./quantisation";
import { sourcesIn } from "./sources";
import { Verdict } from "./verdict";
import { Waterfall } from "./waterfall";

interface Props {
  compared: Compared;
  profiles: Profile[];
  reader: Reader;
  children?: ComponentChildren; // They come first on the page.
}

export function ComparisonView({ compared, profiles, reader, children }: Props) {
  const { groups, warnings } = compared.comparison;
  const { selected, chosen, select } = reader;
  const shared = { compared, selected, chosen, select };
  const sourcesOf = useMemo(() => sourcesIn(compared, profiles), [compared, profiles]);
  const group = groups[selected];
  return (
    <div class="view">
      <main>
        {children}
        <Verdict compared={compared} />
        <Warnings warnings={warnings} />
        <MemoryChanges {...shared} />
        {group && <Waterfall {...shared} />}
        <Layers {...shared} />
        <Quantisation compared={compared} />
        {group && <Groups {...{ compared, reader, sourcesOf }} />}
      </main>
      {group && (
        <Panel reader={reader}>
          <Inspector group={group} sources={sourcesOf(group)} />
        </Panel>
      )}
    </div>
  );
}
