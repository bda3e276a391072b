import type { ComponentChildren } from "preact";
import type { Profile } from "../data";
import { Panel, Printed, Section, useSelection, Warnings } from "../parts/layout";
import { Copyable } from "../parts/text";
import { About } from "./about";
import { Findings } from "./findings";
import { Headline } from "./headline";
import { Icicle } from "./icicle";
import { Inspector } from "./inspector";
import { Latency } from "./latency";
import { Operators } from "./operators";
import { Roofline } from "./roofline";
import { Timeline } from "./timeline";

export function ProfileView(props: { profile: Profile; processes: ComponentChildren }) {
  const { profile } = props;
  const { selected, select, open, close } = useSelection();
  const shared = { profile, selected, select };
  const op = profile.summary.operators[selected];
  const [, command] = profile.way_to_operators;
  return (
    <div class="view">
      <main>
        <Headline profile={profile} />
        <Warnings warnings={profile.summary.warnings} />
        <Findings {...shared} />
        <Latency profile={profile} />
        {profile.recording && profile.recording.length > 0 && (
          <Section id="recording" title="Recording">
            <Printed lines={profile.recording} />
          </Section>
        )}
        {command && (
          <Section id="operators" title="Operators">
            <p>None were recorded. This measures them:</p>
            <Copyable text={command.trim()} />
          </Section>
        )}
        {op && <Operators {...shared} />}
        {op && <Icicle {...shared} />}
        <Roofline {...shared} />
        {profile.timeline && <Timeline {...shared} timeline={profile.timeline} />}
        {props.processes}
        <About profile={profile} />
      </main>
      {op && (
        <Panel open={open} close={close}>
          <Inspector profile={profile} op={op} />
        </Panel>
      )}
    </div>
  );
}
