import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Profile } from "../data";
import { Printed, Section, Warnings } from "../parts/layout";
import { Panel, type Reader } from "../parts/selection";
import { Copyable } from "../parts/text";
import { Contexts } from "../sweep/contexts";
import { Growth } from "../sweep/growth";
import { peersOf, phasesOf } from "../sweep/peers";
import { About } from "./about";
import { FailedRuns } from "./failures";
import { Findings } from "./findings";
import { Headline } from "./headline";
import { Icicle } from "./icicle";
import { Inspector } from "./inspector";
import { Latency } from "./latency";
import { MemoryView } from "./memory";
import { Operators } from "./operators";
import { Roofline } from "./roofline";
import { Timeline } from "./timeline";
import { LatencyBySize, MemoryOverTime } from "./traffic";

interface Props {
  profile: Profile;
  profiles: Profile[];
  reader: Reader;
  show: (profile: Profile) => void;
  processes: ComponentChildren;
}

export function ProfileView({ profile, profiles, reader, show, processes }: Props) {
  const { selected, chosen, select } = reader;
  const shared = { profile, selected, chosen, select };
  const peers = useMemo(() => peersOf(profile, profiles), [profile, profiles]);
  const phases = useMemo(() => phasesOf(profile, profiles), [profile, profiles]);
  const sweep = { profile, peers, show };
  const op = profile.summary.operators[selected];
  const [, command] = profile.way_to_operators;
  return (
    <div class="view">
      <main>
        <Headline profile={profile} />
        <Warnings warnings={profile.summary.warnings} />
        {profile.failures && (
          <FailedRuns failures={profile.failures} failed={profile.summary.runs.failed ?? 0} />
        )}
        <Findings {...shared} />
        {phases.length > 1 && <Contexts {...sweep} peers={phases} />}
        {op && peers.length > 0 && <Growth sweep={sweep} selection={reader} />}
        <MemoryView sweep={sweep} selection={reader} />
        <Latency profile={profile} />
        {profile.traffic && <LatencyBySize traffic={profile.traffic} />}
        {profile.traffic && <MemoryOverTime traffic={profile.traffic} />}
        {profile.recording && profile.recording.length > 0 && (
          <Section id="recording" title="Recording">
            <Printed lines={profile.recording} />
          </Section>
        )}
        {command && (
          <Section id="operators" title="Operators">
            <p>None were recorded. This measures them, from the model's folder:</p>
            <Copyable text={command.trim()} />
          </Section>
        )}
        {op && <Operators profile={profile} reader={reader} />}
        {op && <Icicle {...shared} />}
        <Roofline {...shared} />
        {profile.timeline && <Timeline {...shared} timeline={profile.timeline} />}
        {processes}
        <About profile={profile} />
      </main>
      {op && (
        <Panel reader={reader}>
          <Inspector profile={profile} op={op} />
        </Panel>
      )}
    </div>
  );
}
