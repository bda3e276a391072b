import type { Compared } from "../data";
import { Panel, useSelection, Warnings } from "../parts/layout";
import { Groups } from "./groups";
import { Inspector } from "./inspector";
import { Quantisation } from "./quantisation";
import { Verdict } from "./verdict";
import { Waterfall } from "./waterfall";

export function ComparisonView({ compared }: { compared: Compared }) {
  const { groups, warnings } = compared.comparison;
  const { selected, select, open, close } = useSelection(compared.steps[0]);
  const shared = { compared, selected, select };
  const group = groups[selected];
  return (
    <div class="view">
      <main>
        <Verdict compared={compared} />
        <Warnings warnings={warnings} />
        {group && <Waterfall {...shared} />}
        <Quantisation compared={compared} />
        {group && <Groups {...shared} />}
      </main>
      {group && (
        <Panel open={open} close={close}>
          <Inspector group={group} />
        </Panel>
      )}
    </div>
  );
}
