import type { ComponentChildren } from "preact";
import type { Compared } from "../data";
import { Panel, useSelection, Warnings } from "../parts/layout";
import { Groups } from "./groups";
import { Inspector } from "./inspector";
import { Layers } from "./layers";
import { Quantisation } from "./quantisation";
import { Verdict } from "./verdict";
import { Waterfall } from "./waterfall";

// The children come first on the page.
export function ComparisonView(props: { compared: Compared; children?: ComponentChildren }) {
  const { compared } = props;
  const { groups, warnings } = compared.comparison;
  const { selected, select, open, close } = useSelection(compared.steps[0]);
  const shared = { compared, selected, select };
  const group = groups[selected];
  return (
    <div class="view">
      <main>
        {props.children}
        <Verdict compared={compared} />
        <Warnings warnings={warnings} />
        {group && <Waterfall {...shared} />}
        <Layers compared={compared} />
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
